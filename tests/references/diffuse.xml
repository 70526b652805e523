<!-- Diffuse interreflection: a bright corner under an area light, with paths long enough for Russian roulette. -->
<scene version="3.0.0">
  <integrator type="path">
    <integer name="max_depth" value="12"/>
  </integrator>
  <sensor type="perspective">
    <float name="fov" value="40"/>
    <transform name="to_world"><lookat origin="0.8, 1.1, 2" target="-0.3, 0.4, -0.4" up="0, 1, 0"/></transform>
    <film type="hdrfilm">
      <integer name="width" value="16"/>
      <integer name="height" value="16"/>
      <rfilter type="box"/>
    </film>
  </sensor>
  <shape type="rectangle">
    <transform name="to_world"><scale value="1"/><rotate x="1" angle="-90"/></transform>
    <bsdf type="diffuse"><rgb name="reflectance" value="0.85"/></bsdf>
  </shape>
  <shape type="rectangle">
    <transform name="to_world"><translate value="0, 1, -1"/></transform>
    <bsdf type="diffuse"><rgb name="reflectance" value="0.9, 0.85, 0.8"/></bsdf>
  </shape>
  <shape type="rectangle">
    <transform name="to_world"><rotate y="1" angle="90"/><translate value="-1, 1, 0"/></transform>
    <bsdf type="diffuse"><rgb name="reflectance" value="0.85, 0.3, 0.2"/></bsdf>
  </shape>
  <shape type="rectangle">
    <transform name="to_world"><rotate y="1" angle="-90"/><translate value="1, 1, 0"/></transform>
    <bsdf type="diffuse"><rgb name="reflectance" value="0.3, 0.5, 0.9"/></bsdf>
  </shape>
  <shape type="rectangle">
    <transform name="to_world"><rotate x="1" angle="90"/><translate value="0, 2, 0"/></transform>
    <bsdf type="diffuse"><rgb name="reflectance" value="0.85"/></bsdf>
  </shape>
  <shape type="cube">
    <transform name="to_world"><scale value="0.25"/><rotate y="1" angle="25"/><translate value="-0.2, 0.26, -0.1"/></transform>
    <bsdf type="diffuse"><rgb name="reflectance" value="0.6, 0.8, 0.5"/></bsdf>
  </shape>
  <shape type="rectangle">
    <transform name="to_world"><scale value="0.5"/><rotate x="1" angle="90"/><translate value="0.2, 1.8, 0"/></transform>
    <bsdf type="diffuse"><rgb name="reflectance" value="0"/></bsdf>
    <emitter type="area"><rgb name="radiance" value="6, 5, 4"/></emitter>
  </shape>
</scene>
