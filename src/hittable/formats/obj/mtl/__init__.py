"""An OBJ file's material becomes `Principled`, or `Lambertian` if it has no highlight or physically based statement.

- `Kd` times `map_Kd` is the colour. Without a map, `Kd` multiplies the vertex colours.
- `Ns` gives a roughness of (2 / (`Ns` + 2))^¼.
- `Ks` is the highlight's strength, where 0.5 is natural for the index `Ni` (by default 1.5). With `illum` 3, 5 or 8 it
  is the share that is mirrored, and with 0 or 1 it is ignored.
- With `illum` 6 or 7 and an `Ni` above 1, the material is solid glass of the colour `Tf`.
- A bump map that is mostly blue is a normal map. In any other, white is `-bm` thousandths of the model's diagonal high.
- `d`, `Tr`, `Ke`, `Pr`, `Pm`, `Ps`, their maps, `map_Ks`, `map_Ns`, `Pc`, `Pcr` and `norm` are read too. `Ka` is not,
  since ambient light is traced.
- Maps take `-o`, `-s`, `-clamp`, `-mm`, `-imfchan` and `-colorspace`, and `map_d` reads its image's alpha if it has
  any.

Colours are linear, but whole numbers that reach 3 to 255 in `Kd`, `Ks` or `Tf` are sRGB bytes. A black colour beside
its map counts as white. If several libraries define a material, the first wins.

In a library that starts `# Blender`, roughness is 1 - √(`Ns` / 1000) or `map_Ns`, `map_refl` is `metallic`, and `illum`
makes no mirror or glass.
"""
