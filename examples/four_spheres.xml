<!-- Two diffuse and two metal spheres under the sky. One of the four is the ground. -->
<hittable version="1">
  <render size="640 360" samples="64"/>
  <camera position="0 0.5 3" look-at="0 0 0" fov="38"/>
  <sky/>
  <sphere center="0 -100.5 0" radius="100" color="0.45 0.55 0.25"/>
  <sphere center="0 0 0" radius="0.5" color="0.7 0.2 0.15"/>
  <sphere center="-1.05 0 0" radius="0.5"><metal albedo="0.85"/></sphere>
  <sphere center="1.05 0 0" radius="0.5"><metal albedo="0.85 0.6 0.25" fuzz="0.4"/></sphere>
</hittable>
