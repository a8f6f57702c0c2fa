"""Writes small IFC files as STEP text, without IfcOpenShell. Lengths are given in metres."""

import numpy as np

UNITS = {"m": 1, "mm": 0.001, "cm": 0.01, "ft": 0.3048}


def reals(*values):
    return ",".join("$" if value is None else f"{value:.15E}" for value in values)


def compound(degrees):
    """Degrees, minutes, seconds and millionths of a second, which all have the angle's sign."""
    seconds, millionths = divmod(round(abs(degrees) * 3.6e9), 10**6)
    parts = seconds // 3600, seconds // 60 % 60, seconds % 60, millionths
    return str(tuple(int(np.sign(degrees)) * part for part in parts)).replace(" ", "")


class Ifc:
    """A project with one site. `north` is the direction of true north, and `turn` is anticlockwise."""

    def __init__(
        self,
        schema="IFC4",
        unit="m",
        *,
        north=None,
        lonlat=None,
        elevation=None,
        origin=(0, 0, 0),
        turn=0,
        world=(0, 0, 0),
    ):
        self.schema, self.metres, self.lines = schema, UNITS[unit], []
        units = self.add("UNITASSIGNMENT", f"({self.unit(unit)})")
        north = self.add("DIRECTION", f"({reals(*north)})") if north else "$"
        self.context = self.add(
            "GEOMETRICREPRESENTATIONCONTEXT", "$,'Model',3,1.E-5", self.axes(world), north
        )
        self.project = self.add("PROJECT", self.guid(), f"$,'Project',$,$,$,$,({self.context})", units)
        self.placement = self.add("LOCALPLACEMENT", "$", self.axes(origin, turn))
        angles = f"{compound(lonlat[1])},{compound(lonlat[0])}" if lonlat else "$,$"
        height = reals(None if elevation is None else elevation / self.metres)
        self.site = self.add(
            "SITE", self.guid(), "$,'Site',$,$", self.placement, "$,$,.ELEMENT.", angles, height, "$,$"
        )

    def add(self, kind, *arguments):
        self.lines.append(f"#{len(self.lines) + 1}=IFC{kind.upper()}({','.join(arguments)});")
        return f"#{len(self.lines)}"

    def guid(self):
        return f"'{len(self.lines):022}'"

    def unit(self, name):
        if name != "ft":
            return self.add(
                "SIUNIT", "*,.LENGTHUNIT.", {"m": "$", "mm": ".MILLI.", "cm": ".CENTI."}[name], ".METRE."
            )
        measure = self.add("MEASUREWITHUNIT", "IFCLENGTHMEASURE(0.3048)", self.unit("m"))
        return self.add(
            "CONVERSIONBASEDUNIT",
            self.add("DIMENSIONALEXPONENTS", "1,0,0,0,0,0,0"),
            ".LENGTHUNIT.,'FOOT'",
            measure,
        )

    def point(self, point):
        return self.add("CARTESIANPOINT", f"({reals(*np.divide(point, self.metres))})")

    def axes(self, origin=(0, 0, 0), turn=0):
        x = self.add("DIRECTION", f"({reals(np.cos(np.radians(turn)), np.sin(np.radians(turn)), 0)})")
        return self.add("AXIS2PLACEMENT3D", self.point(origin), self.add("DIRECTION", "(0.,0.,1.)"), x)

    def style(self, name, color=(1, 1, 1), transparency=0):
        rgb = self.add("COLOURRGB", "$", reals(*color))
        shading = self.add("SURFACESTYLERENDERING", rgb, reals(transparency), "$,$,$,$,$,$,.NOTDEFINED.")
        return self.add("SURFACESTYLE", f"'{name}',.BOTH.,({shading})")

    def box(self, low, high, style=None):
        (x0, y0, z0), (x1, y1, z1) = low, high
        corners = [self.point(xy) for xy in [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]]
        outline = self.add("POLYLINE", f"({','.join(corners)},{corners[0]})")
        profile = self.add("ARBITRARYCLOSEDPROFILEDEF", ".AREA.,$", outline)
        up = self.add("DIRECTION", "(0.,0.,1.)")
        solid = self.add(
            "EXTRUDEDAREASOLID", profile, self.axes((0, 0, z0)), up, reals((z1 - z0) / self.metres)
        )
        if style:
            if self.schema == "IFC2X3":
                style = self.add("PRESENTATIONSTYLEASSIGNMENT", f"({style})")
            self.add("STYLEDITEM", solid, f"({style}),$")
        return solid

    def representation(self, *items, identifier="Body", kind="SweptSolid"):
        return self.add("SHAPEREPRESENTATION", self.context, f"'{identifier}','{kind}',({','.join(items)})")

    def shared(self, *items):
        """A representation that several elements can have."""
        source = self.add("REPRESENTATIONMAP", self.axes(), self.representation(*items))
        operator = self.add("CARTESIANTRANSFORMATIONOPERATOR3D", "$,$", self.point((0, 0, 0)), "1.,$")
        return self.representation(self.add("MAPPEDITEM", source, operator), kind="MappedRepresentation")

    def shape(self, *representations):
        return self.add("PRODUCTDEFINITIONSHAPE", f"$,$,({','.join(representations)})")

    def element(self, kind, name, *items, at=(0, 0, 0), turn=0, representations=(), predefined=None):
        """Adds an element whose GlobalId is its name, padded with underscores."""
        representations = [*representations, *([self.representation(*items)] if items else [])]
        shape = self.shape(*representations) if representations else "$"
        placement = self.add("LOCALPLACEMENT", self.placement, self.axes(at, turn))
        counts = {"Window": (3, 6), "Door": (3, 6), "Space": (4, 4), "Annotation": (0, 0), "Slab": (2, 2)}
        rest = ["$"] * counts.get(kind, (1, 2))[self.schema != "IFC2X3"]
        if predefined:
            rest[-1] = f".{predefined}."
        return self.add(kind, f"'{name:_<22}',$,'{name}',$,$", placement, shape, *rest)

    def relate(self, kind, *arguments):
        return self.add(f"REL{kind}", self.guid(), "$,$,$", *arguments)

    def land(self, *items):
        """Gives the site itself a shape."""
        index, shape = int(self.site[1:]) - 1, self.shape(self.representation(*items))
        self.lines[index] = self.lines[index].replace("$,$,.ELEMENT.", f"{shape},$,.ELEMENT.")

    def map_conversion(self, crs, origin, x_axis=(None, None), scale=None, unit=None):
        """`origin` and `scale` are written as they are."""
        if self.schema != "IFC2X3":
            target = self.add("PROJECTEDCRS", f"'{crs}',$,$,$,$,$", self.unit(unit) if unit else "$")
            self.add("MAPCONVERSION", self.context, target, reals(*origin, *x_axis, scale))
            return
        names = ["Eastings", "Northings", "OrthogonalHeight", "XAxisAbscissa", "XAxisOrdinate", "Scale"]
        values = zip(names, (*origin, *x_axis, scale), strict=True)
        self.pset("ePSet_MapConversion", {key: f"IFCREAL({reals(v)})" for key, v in values if v is not None})
        self.pset("ePset_ProjectedCRS", {"Name": f"IFCLABEL('{crs}')"})

    def pset(self, name, values):
        properties = [
            self.add("PROPERTYSINGLEVALUE", f"'{key}',$,{value},$") for key, value in values.items()
        ]
        pset = self.add("PROPERTYSET", self.guid(), f"$,'{name}',$,({','.join(properties)})")
        self.relate("DEFINESBYPROPERTIES", f"({self.site})", pset)

    def write(self, file):
        header = "FILE_DESCRIPTION((''),'2;1');\nFILE_NAME('','',(''),(''),'','','');"
        head = f"ISO-10303-21;\nHEADER;\n{header}\nFILE_SCHEMA(('{self.schema}'));\nENDSEC;\nDATA;"
        file.write_text("\n".join([head, *self.lines, "ENDSEC;", "END-ISO-10303-21;", ""]))
        return file
