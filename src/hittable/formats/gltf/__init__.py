"""glTF 2.0 gives its default scene, with an `Instance` for each node that has a mesh. Skins and morph targets are
applied.

The first camera is the scene's, without its aspect ratio or clipping planes. Materials become `Principled`, or
`Emissive` if unlit, and each may use two UV sets. A single-sided one has `backface="cull"`, unless it is a volume.
Occlusion is traced, so its textures are not used. Points are drawn as in PLY, and lines as in OBJ.

These extensions are read:

- `KHR_materials_` followed by `transmission`, `volume`, `ior`, `specular`, `clearcoat`, `sheen`, `anisotropy`,
  `iridescence`, `emissive_strength`, `unlit`, `variants` or `pbrSpecularGlossiness`;
- `KHR_texture_transform`, `EXT_texture_webp` and `KHR_texture_basisu` (KTX2);
- `KHR_draco_mesh_compression`, `KHR_meshopt_compression`, `EXT_meshopt_compression` and `KHR_mesh_quantization`;
- `KHR_lights_punctual`, `KHR_node_visibility` and `EXT_mesh_gpu_instancing`.

On Linux on Arm, `pip install --pre opengl-basisu` builds the KTX2 decoder with a C++ compiler.

One candela is an `intensity` of 1, and one lux an `irradiance` of 1. But if the median unshadowed irradiance at up to
256 points on the model is outside π/4 to 3π/2, the lights are scaled to make it π. Emission is never scaled. An
animation's lighting is chosen once, from three of its times, so that frames do not flicker.

With `until`, a mesh's node passes through 8 to 256 poses, so a wheel makes whole turns. Skinned and morphed vertices
move in straight lines. A camera, and what it is fixed to, makes one screw motion, even across a cut.
"""
