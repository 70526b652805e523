<!-- A plane, a sphere and a triangle, coloured by their normals. -->
<hittable version="1">
  <render size="640 360" samples="16" integrator="normals"/>
  <camera position="0 0.6 3.5" look-at="0 0.1 0" fov="32"/>
  <sky/>
  <plane point="0 -0.5 0" normal="0 1 0"/>
  <sphere center="-0.6 0 0" radius="0.5"/>
  <triangle a="0.2 -0.5 0.3" b="1.3 -0.5 -0.3" c="0.7 0.7 -0.2"/>
</hittable>
