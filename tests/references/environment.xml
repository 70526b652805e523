<!-- Two linked meshes under an environment light, which varies with longitude only: Mitsuba places its rows otherwise. -->
<scene version="3.0.0">
  <integrator type="path">
    <integer name="max_depth" value="6"/>
  </integrator>
  <sensor type="perspective">
    <float name="fov" value="36"/>
    <transform name="to_world"><lookat origin="0.5, 3, 4" target="0, 0.6, 0" up="0, 1, 0"/></transform>
    <film type="hdrfilm">
      <integer name="width" value="16"/>
      <integer name="height" value="16"/>
      <rfilter type="box"/>
    </film>
  </sensor>
  <shape type="rectangle">
    <transform name="to_world"><scale value="2"/><rotate x="1" angle="-90"/></transform>
    <bsdf type="diffuse"><rgb name="reflectance" value="0.6"/></bsdf>
  </shape>
  <shape type="obj">
    <string name="filename" value="ring.obj"/>
    <boolean name="face_normals" value="true"/>
    <transform name="to_world"><scale value="0.7"/><rotate x="1" angle="20"/><translate value="-0.35, 0.8, 0"/></transform>
    <bsdf type="diffuse"><rgb name="reflectance" value="0.8, 0.4, 0.2"/></bsdf>
  </shape>
  <shape type="obj">
    <string name="filename" value="ring.obj"/>
    <boolean name="face_normals" value="true"/>
    <transform name="to_world"><scale value="0.7, 0.7, 0.5"/><rotate x="1" angle="110"/><translate value="0.35, 0.8, 0"/></transform>
    <bsdf type="roughconductor">
      <string name="distribution" value="ggx"/>
      <float name="alpha" value="0.3"/>
      <rgb name="eta" value="0.2, 0.92, 1.1"/>
      <rgb name="k" value="3.9, 2.45, 2.14"/>
    </bsdf>
  </shape>
  <emitter type="envmap">
    <string name="filename" value="sky.exr"/>
  </emitter>
</scene>
