<!-- Glass: a smooth ball and a rough block, and their caustics from a large area light. -->
<scene version="3.0.0">
  <integrator type="path">
    <integer name="max_depth" value="10"/>
  </integrator>
  <sensor type="perspective">
    <float name="fov" value="32"/>
    <transform name="to_world"><lookat origin="0, 3, 4" target="0, 0.4, 0" up="0, 1, 0"/></transform>
    <film type="hdrfilm">
      <integer name="width" value="16"/>
      <integer name="height" value="16"/>
      <rfilter type="box"/>
    </film>
  </sensor>
  <shape type="rectangle">
    <transform name="to_world"><scale value="4"/><rotate x="1" angle="-90"/></transform>
    <bsdf type="diffuse"><rgb name="reflectance" value="0.7, 0.6, 0.5"/></bsdf>
  </shape>
  <shape type="sphere">
    <point name="center" value="-0.55, 0.65, 0.2"/>
    <float name="radius" value="0.6"/>
    <bsdf type="dielectric">
      <float name="int_ior" value="1.5"/>
      <float name="ext_ior" value="1"/>
    </bsdf>
  </shape>
  <shape type="cube">
    <transform name="to_world"><scale value="0.4"/><rotate y="1" angle="30"/><translate value="0.7, 0.45, -0.2"/></transform>
    <bsdf type="roughdielectric">
      <string name="distribution" value="ggx"/>
      <float name="alpha" value="0.2"/>
      <float name="int_ior" value="1.33"/>
      <float name="ext_ior" value="1"/>
    </bsdf>
  </shape>
  <shape type="rectangle">
    <transform name="to_world"><scale value="2"/><rotate x="1" angle="90"/><translate value="-0.5, 3.2, -1"/></transform>
    <bsdf type="diffuse"><rgb name="reflectance" value="0"/></bsdf>
    <emitter type="area"><rgb name="radiance" value="2.5, 3, 3.5"/></emitter>
  </shape>
</scene>
