"""Scenes in the XML language of Mitsuba, versions 0.5 to 3, may use these plugins.

- The integrators are `path`, `volpath`, `volpathmis`, `direct` and `ao`. `max_depth` is `bounces` + 1, and an unlimited
  depth becomes 1,024 bounces. `hide_emitters` hides area emitters and makes the render `transparent`. A film with alpha
  does the latter if there is no environment.
- The sensors are `perspective`, `thinlens` and `orthographic`. The first gives the size, samples, seed and filter,
  whichever `--camera` chooses. Clipping planes apply, even the default ones. A pinhole with a principal point or a crop
  window becomes a `CalibratedCamera`.
- The shapes are `obj`, `ply`, `serialized` (versions 3 to 5, the last by its description alone), `cube`, `rectangle`,
  `disk`, `sphere`, `cylinder`, `linearcurve`, `bsplinecurve`, `hair`, `shapegroup` and `instance`. An `id` becomes the
  name.
- The BSDFs are `diffuse`, `phong`, `null`, smooth or rough `conductor`, `dielectric` and `plastic`, `twosided`, `mask`,
  `normalmap`, `bumpmap`, `mixturebsdf` and `blendbsdf`, of up to 33 parts. `principled`, `principledthin`,
  `thindielectric`, `pplastic`, `coating` and `ward` are approximated.
- The textures are `bitmap`, `checkerboard`, `scale`, `rawconstant`, `d65` and vertex colours.
- The emitters are `area`, `point`, `spot`, `projector`, `directional`, `constant`, `envmap`, `sunsky`, `timed_sunsky`,
  `sky` and `sun`.
- The media are `homogeneous` and `heterogeneous`, with `gridvolume` and the `hg` phase function. They need a volumetric
  integrator, and a shape whose BSDF is `null` or glass.

The `$names` in one attribute may expand to 100,000 characters. These details differ from Mitsuba:

- A mesh's normals are interpolated before its transform, which shows under an uneven scale. An OBJ's smoothing groups
  are obeyed.
- Curves have round ends, and a B-spline has up to 12 straight segments for each span.
- A blend of diffuse and smooth glass is their weighted mean, where Mitsuba 3.9's is a few percent darker.
- A roughness texture is filtered after its square root is taken.
- An envmap of 128 rows or more has its texels up to half a row from Mitsuba's. A smaller one is resampled.
- A sun that is given by time and place follows the Astronomical Almanac, within 0.15 degrees of Mitsuba's.
- A grid is 0 outside its box, where Mitsuba repeats the edge of an albedo or a rotated density.
- A PLY's byte colours are sRGB, where Mitsuba 3 takes them for values up to 255.
"""
