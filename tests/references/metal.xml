<!-- MIS: copper of three roughnesses mirrors area lights of three sizes, so that each strategy is the better somewhere. -->
<scene version="3.0.0">
  <integrator type="path">
    <integer name="max_depth" value="4"/>
  </integrator>
  <sensor type="perspective">
    <float name="fov" value="30"/>
    <transform name="to_world"><lookat origin="0, 3, 4" target="0, 0, 0" up="0, 1, 0"/></transform>
    <film type="hdrfilm">
      <integer name="width" value="16"/>
      <integer name="height" value="16"/>
      <rfilter type="box"/>
    </film>
  </sensor>
  <shape type="rectangle">
    <transform name="to_world"><scale value="3, 0.58, 1"/><rotate x="1" angle="-90"/><translate value="0, 0, -1.2"/></transform>
    <bsdf type="roughconductor">
      <string name="distribution" value="ggx"/>
      <float name="alpha" value="0.04"/>
      <rgb name="eta" value="0.2, 0.92, 1.1"/>
      <rgb name="k" value="3.9, 2.45, 2.14"/>
    </bsdf>
  </shape>
  <shape type="rectangle">
    <transform name="to_world"><scale value="3, 0.58, 1"/><rotate x="1" angle="-90"/><translate value="0, 0, 0"/></transform>
    <bsdf type="roughconductor">
      <string name="distribution" value="ggx"/>
      <float name="alpha" value="0.12"/>
      <rgb name="eta" value="0.2, 0.92, 1.1"/>
      <rgb name="k" value="3.9, 2.45, 2.14"/>
    </bsdf>
  </shape>
  <shape type="rectangle">
    <transform name="to_world"><scale value="3, 0.58, 1"/><rotate x="1" angle="-90"/><translate value="0, 0, 1.2"/></transform>
    <bsdf type="roughconductor">
      <string name="distribution" value="ggx"/>
      <float name="alpha" value="0.35"/>
      <rgb name="eta" value="0.2, 0.92, 1.1"/>
      <rgb name="k" value="3.9, 2.45, 2.14"/>
    </bsdf>
  </shape>
  <shape type="sphere">
    <point name="center" value="-1.4, 2, -4"/>
    <float name="radius" value="0.15"/>
    <bsdf type="diffuse"><rgb name="reflectance" value="0"/></bsdf>
    <emitter type="area"><rgb name="radiance" value="40, 40, 60"/></emitter>
  </shape>
  <shape type="sphere">
    <point name="center" value="-0.3, 2.2, -4"/>
    <float name="radius" value="0.5"/>
    <bsdf type="diffuse"><rgb name="reflectance" value="0"/></bsdf>
    <emitter type="area"><rgb name="radiance" value="5, 8, 5"/></emitter>
  </shape>
  <shape type="rectangle">
    <transform name="to_world"><scale value="1"/><rotate x="1" angle="30"/><translate value="1.5, 2.4, -4"/></transform>
    <bsdf type="diffuse"><rgb name="reflectance" value="0"/></bsdf>
    <emitter type="area"><rgb name="radiance" value="3, 2, 2"/></emitter>
  </shape>
</scene>
