"""Small 3MF, STEP and LAS files, written from their specifications."""

import struct
import zipfile

import numpy as np

CORNERS = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)]
FACES = [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)]  # of a tetrahedron: those on z = 0, y = 0, x = 0, and the slope


def linear(*levels):
    """Decode 8-bit sRGB by the standard's formula."""
    return [x / 255 / 12.92 if x <= 10 else ((x / 255 + 0.055) / 1.055) ** 2.4 for x in levels]


def tetrahedron_3mf(attributes='id="1"', properties=("",) * 4, corners=CORNERS, faces=FACES):
    vertices = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>\n' for x, y, z in corners)
    rows = zip(faces, properties, strict=True)
    triangles = "".join(f'<triangle v1="{a}" v2="{b}" v3="{c}" {own}/>\n' for (a, b, c), own in rows)
    mesh = f"<mesh><vertices>\n{vertices}</vertices><triangles>\n{triangles}</triangles></mesh>"
    return f"<object {attributes}>{mesh}</object>"


def model_3mf(resources, items='<item objectid="1"/>', attributes='unit="meter"'):
    schemas = "http://schemas.microsoft.com/3dmanufacturing"
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<model {attributes} xmlns="{schemas}/core/2015/02" '
        f'xmlns:m="{schemas}/material/2015/02" xmlns:p="{schemas}/production/2015/06" '
        f'xmlns:b="{schemas}/beamlattice/2017/02">\n<resources>{resources}</resources>\n<build>{items}</build></model>'
    )


def write_3mf(path, model, entries=None, name="3D/3dmodel.model", target=None):
    kind = "http://schemas.microsoft.com/3dmanufacturing/2013/01/3dmodel"
    relationships = (
        '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
        f'<Relationship Target="{target or "/" + name}" Id="rel0" Type="{kind}"/></Relationships>'
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for entry, contents in {"_rels/.rels": relationships, name: model, **(entries or {})}.items():
            archive.writestr(entry, contents)
    return path


class Step:
    """Builds an AP214 file. A product is its definition and its shape representation."""

    def __init__(self, unit="MILLI"):
        self.lines = []
        length = self.add(
            f"(LENGTH_UNIT() NAMED_UNIT(*) SI_UNIT({'$' if unit in ('', 'INCH') else f'.{unit}.'},.METRE.))"
        )
        if unit == "INCH":
            inch = self.add(f"LENGTH_MEASURE_WITH_UNIT(LENGTH_MEASURE(0.0254),{length})")
            powers = self.add("DIMENSIONAL_EXPONENTS(1.,0.,0.,0.,0.,0.,0.)")
            length = self.add(f"(CONVERSION_BASED_UNIT('INCH',{inch}) LENGTH_UNIT() NAMED_UNIT({powers}))")
        angle = self.add("(NAMED_UNIT(*) PLANE_ANGLE_UNIT() SI_UNIT($,.RADIAN.))")
        units = f"GLOBAL_UNIT_ASSIGNED_CONTEXT(({length},{angle}))"
        self.context = self.add(f"(GEOMETRIC_REPRESENTATION_CONTEXT(3) {units} REPRESENTATION_CONTEXT('',''))")
        self.application = self.add("APPLICATION_CONTEXT('automotive design')")
        self.origin = self.frame()

    def add(self, entity):
        self.lines.append(f"#{len(self.lines) + 1}={entity};")
        return f"#{len(self.lines)}"

    def triple(self, kind, values):
        return self.add(f"{kind}('',({','.join(f'{x:.9f}' for x in values)}))")

    def frame(self, origin=(0, 0, 0), z=(0, 0, 1), x=(1, 0, 0)):
        parts = self.triple("CARTESIAN_POINT", origin), self.triple("DIRECTION", z), self.triple("DIRECTION", x)
        return self.add(f"AXIS2_PLACEMENT_3D('',{','.join(parts)})")

    def tetrahedron(self, name, color=None, slope_color=None, transparency=0.0):
        points, faces = [self.triple("CARTESIAN_POINT", corner) for corner in CORNERS], []
        for face in FACES:
            a, b, c = np.array(CORNERS)[list(face)]
            plane = self.add(f"PLANE('',{self.frame(a, np.cross(b - a, c - a), b - a)})")
            loop = self.add(f"POLY_LOOP('',({','.join(points[k] for k in face)}))")
            bound = self.add(f"FACE_OUTER_BOUND('',{loop},.T.)")
            faces.append(self.add(f"FACE_SURFACE('',({bound}),{plane},.T.)"))
        shell = self.add(f"CLOSED_SHELL('',({','.join(faces)}))")
        solid = self.add(f"FACETED_BREP('',{shell})")
        for item, levels in ((solid, color), (faces[3], slope_color)):
            if levels:
                self.paint(item, levels, transparency)
        return self.product(name, "FACETED_BREP_SHAPE_REPRESENTATION", solid)

    def ball(self, name, radius):
        pole = self.add(f"VERTEX_POINT('',{self.triple('CARTESIAN_POINT', (0, 0, -radius))})")
        loop = self.add(f"VERTEX_LOOP('',{pole})")
        bound = self.add(f"FACE_BOUND('',{loop},.T.)")
        surface = self.add(f"SPHERICAL_SURFACE('',{self.frame()},{radius:.9f})")
        face = self.add(f"ADVANCED_FACE('',({bound}),{surface},.T.)")
        shell = self.add(f"CLOSED_SHELL('',({face}))")
        return self.product(name, "ADVANCED_BREP_SHAPE_REPRESENTATION", self.add(f"MANIFOLD_SOLID_BREP('',{shell})"))

    def paint(self, item, levels, transparency):
        style = color = self.add(f"COLOUR_RGB('',{','.join(f'{x / 255:.9f}' for x in levels)})")
        for wrapper in ("FILL_AREA_STYLE_COLOUR('',{})", "FILL_AREA_STYLE('',({}))", "SURFACE_STYLE_FILL_AREA({})"):
            style = self.add(wrapper.format(style))
        if transparency:
            clear = self.add(f"SURFACE_STYLE_TRANSPARENT({transparency})")
            style += "," + self.add(f"SURFACE_STYLE_RENDERING_WITH_PROPERTIES(.NORMAL_SHADING.,{color},({clear}))")
        for wrapper in (
            "SURFACE_SIDE_STYLE('',({}))",
            "SURFACE_STYLE_USAGE(.BOTH.,{})",
            "PRESENTATION_STYLE_ASSIGNMENT(({}))",
            f"STYLED_ITEM('',({{}}),{item})",
            f"MECHANICAL_DESIGN_GEOMETRIC_PRESENTATION_REPRESENTATION('',({{}}),{self.context})",
        ):
            style = self.add(wrapper.format(style))

    def product(self, name, kind="SHAPE_REPRESENTATION", *items):
        representation = self.add(f"{kind}('',({','.join([self.origin, *items])}),{self.context})")
        context = self.add(f"PRODUCT_CONTEXT('',{self.application},'mechanical')")
        product = self.add(f"PRODUCT('{name}','{name}','',({context}))")
        formation = self.add(f"PRODUCT_DEFINITION_FORMATION('','',{product})")
        context = self.add(f"PRODUCT_DEFINITION_CONTEXT('part definition',{self.application},'design')")
        definition = self.add(f"PRODUCT_DEFINITION('design','',{formation},{context})")
        shape = self.add(f"PRODUCT_DEFINITION_SHAPE('','',{definition})")
        self.add(f"SHAPE_DEFINITION_REPRESENTATION({shape},{representation})")
        return definition, representation

    def assembly(self, name, *placements):
        """Each placement is a product and its `frame`."""
        definition, own = self.product(name, "SHAPE_REPRESENTATION", *(frame for _, frame in placements))
        for (part, representation), frame in placements:
            use = self.add(f"NEXT_ASSEMBLY_USAGE_OCCURRENCE('NAUO{len(self.lines)}','','',{definition},{part},$)")
            shape = self.add(f"PRODUCT_DEFINITION_SHAPE('','',{use})")
            move = self.add(f"ITEM_DEFINED_TRANSFORMATION('','',{self.origin},{frame})")
            relation = self.add(
                f"(REPRESENTATION_RELATIONSHIP('','',{representation},{own}) "
                f"REPRESENTATION_RELATIONSHIP_WITH_TRANSFORMATION({move}) SHAPE_REPRESENTATION_RELATIONSHIP())"
            )
            self.add(f"CONTEXT_DEPENDENT_SHAPE_REPRESENTATION({relation},{shape})")
        return definition, own

    def external(self, name, file):
        product, kind = self.product(name), self.add("DOCUMENT_TYPE('geometry')")
        document = self.add(f"DOCUMENT_FILE('{file}','','',{kind},'',$)")
        self.add(f"APPLIED_DOCUMENT_REFERENCE({document},'',({product[0]}))")
        return product

    def text(self):
        header = (
            "FILE_DESCRIPTION((''),'2;1');\nFILE_NAME('','',(''),(''),'','','');\nFILE_SCHEMA(('AUTOMOTIVE_DESIGN'));"
        )
        return "\n".join(
            ["ISO-10303-21;\nHEADER;", header, "ENDSEC;\nDATA;", *self.lines, "ENDSEC;\nEND-ISO-10303-21;\n"]
        )

    def write(self, path):
        path.write_text(self.text(), encoding="utf-8")
        return path


LAS_SCALE, LAS_OFFSET = np.array([0.001, 0.001, 0.0001]), np.array([512000.0, 5403000.0, 100.0])
LAS_STEPS = np.array([[1, 2, 3], [1001, -7, 50], [-2_000_003, 4_000_001, 123_457]])
LAS_POINTS = LAS_STEPS * LAS_SCALE + LAS_OFFSET
_RECORD_SIZES = (20, 28, 26, 34, 57, 63, 30, 36, 38, 59, 67)
COLOR_PLACES = {2: 20, 3: 28, 5: 28, 7: 30, 8: 30, 10: 30}  # by point format


def las(point_format=2, rgb=0, intensity=0, classes=0, withheld=0, vlr=None, extra_bytes=0):
    """Return a LAS 1.4 file of `LAS_POINTS`. `vlr` is the id and the data of a record of the projection."""
    size, is_new = _RECORD_SIZES[point_format] + extra_bytes, point_format >= 6
    records = np.zeros((3, size), np.uint8)

    def put(place, values, dtype, width=1):
        rows = np.ascontiguousarray(np.broadcast_to(values, (3, 3) if width == 3 else 3), dtype).reshape(3, -1)
        records[:, place : place + rows[0].nbytes] |= rows.view(np.uint8)

    put(0, LAS_STEPS, "<i4", 3)
    put(12, intensity, "<u2")
    put(15, np.multiply(withheld, 4 if is_new else 128), "u1")
    put(16 if is_new else 15, classes, "u1")
    if point_format in COLOR_PLACES:
        put(COLOR_PLACES[point_format], rgb, "<u2", 3)
    vlrs = struct.pack("<H16sHH32x", 0, b"LASF_Projection", vlr[0], len(vlr[1])) + vlr[1] if vlr else b""
    bounds = np.column_stack([LAS_POINTS.max(axis=0), LAS_POINTS.min(axis=0)]).ravel()
    header = struct.pack("<4s20xBB64xHH", b"LASF", 1, 4, 1, 2020)
    header += struct.pack("<HIIBHI20x", 375, 375 + len(vlrs), bool(vlr), point_format, size, 0 if is_new else 3)
    header += struct.pack("<12d20xQ120x", *LAS_SCALE, *LAS_OFFSET, *bounds, 3)
    return header + vlrs + records.tobytes()
