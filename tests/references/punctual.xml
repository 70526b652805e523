<!-- Punctual lights: a point, a spot and a sun cast the shadows of a mesh and a ball. -->
<scene version="3.0.0">
  <integrator type="path">
    <integer name="max_depth" value="4"/>
  </integrator>
  <sensor type="perspective">
    <float name="fov" value="36"/>
    <transform name="to_world"><lookat origin="0, 3.5, 3.5" target="0, 0.3, 0" up="0, 1, 0"/></transform>
    <film type="hdrfilm">
      <integer name="width" value="16"/>
      <integer name="height" value="16"/>
      <rfilter type="box"/>
    </film>
  </sensor>
  <shape type="rectangle">
    <transform name="to_world"><scale value="4"/><rotate x="1" angle="-90"/></transform>
    <bsdf type="diffuse"><rgb name="reflectance" value="0.7"/></bsdf>
  </shape>
  <shape type="obj">
    <string name="filename" value="ring.obj"/>
    <boolean name="face_normals" value="true"/>
    <transform name="to_world"><scale value="0.6"/><rotate z="1" angle="25"/><translate value="-0.5, 0.6, 0"/></transform>
    <bsdf type="diffuse"><rgb name="reflectance" value="0.3, 0.7, 0.8"/></bsdf>
  </shape>
  <shape type="sphere">
    <point name="center" value="0.8, 0.45, 0.4"/>
    <float name="radius" value="0.4"/>
    <bsdf type="diffuse"><rgb name="reflectance" value="0.8, 0.7, 0.3"/></bsdf>
  </shape>
  <emitter type="point">
    <point name="position" value="-2, 2.5, 1"/>
    <rgb name="intensity" value="12, 8, 5"/>
  </emitter>
  <emitter type="spot">
    <transform name="to_world"><lookat origin="1, 3, 0" target="0.3, 0, 0.2" up="0, 0, 1"/></transform>
    <rgb name="intensity" value="6, 14, 8"/>
    <float name="cutoff_angle" value="25"/>
    <float name="beam_width" value="12"/>
  </emitter>
  <emitter type="directional">
    <vector name="direction" value="-0.48, -0.6, 0.64"/>
    <rgb name="irradiance" value="0.5, 0.7, 1.5"/>
  </emitter>
</scene>
