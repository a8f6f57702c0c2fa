"""Says what to export from the programs whose own formats are not read."""

from pathlib import Path

from umbracast.errors import InputError

_AS_GLB = "export it as GLB or OBJ"
_AS_IFC = "export it as IFC"
_AS_SURFACES = "export it as LAS or LAZ if it has a ground class, or else mesh it and export that as PLY"
#: By extensions, what the files are and what to do.
_ADVICE = {
    ".skp .skb": ("SketchUp files", "export it from SketchUp as GLB, OBJ or IFC"),
    ".rvt .rfa .rte": ("Revit files", "export it from Revit as IFC"),
    ".3dm": ("Rhino files", "export it from Rhino as GLB or OBJ"),
    ".dwg .dwf .dwfx": (
        "AutoCAD's DWG and DWF files",
        "save the drawing as DXF, or export its solids as STL",
    ),
    ".dgn": ("MicroStation files", "export it as IFC, OBJ or DXF"),
    ".pln .pla": ("Archicad files", "save it from Archicad as IFC"),
    ".vwx": ("Vectorworks files", _AS_IFC),
    ".nwd .nwc .nwf": ("Navisworks files", "export the models that it was made from as IFC"),
    ".ifcxml .ifcjson .ifcx": ("IFC files in XML or JSON", "export it as .ifc or .ifczip"),
    ".fbx": ("FBX files", f"{_AS_GLB}, which Blender can do"),
    ".dae .zae": ("COLLADA files", f"{_AS_GLB}, which MeshLab can do"),
    ".3ds .max": ("3ds Max files", _AS_GLB),
    ".ma .mb": ("Maya files", _AS_GLB),
    ".c4d": ("Cinema 4D files", _AS_GLB),
    ".blend": ("Blender files", "export it from Blender as GLB"),
    ".usd .usda .usdc .usdz": ("USD files", f"{_AS_GLB}, which Blender can do"),
    ".3mf .amf .abc .lwo .off .wrl .vrml .x3d": ("files of this 3D format", _AS_GLB),
    ".step .stp .iges .igs .sat .sab .x_t .brep": (
        "CAD solids",
        "export a mesh as STL or GLB, which FreeCAD can do",
    ),
    ".sldprt .sldasm .ipt .iam .f3d .fcstd .catpart": ("CAD parts and assemblies", "export it as STL or OBJ"),
    ".osgb .3mx .3sm .s3mb .scp": ("tiled meshes of this format", "export it as 3D Tiles or OBJ"),
    ".slpk .i3s": ("I3S scene layers", "export it as 3D Tiles or OBJ"),
    ".e57 .rcp .rcs .pts .ptx .pcd": ("scans of this format", _AS_SURFACES),
}
_ADVICE_BY_SUFFIX = {suffix: advice for suffixes, advice in _ADVICE.items() for suffix in suffixes.split()}


def refuse_unread_format(file: Path) -> None:
    """Raises an InputError that says what to export, if the file's extension is that of such a format."""
    if advice := _ADVICE_BY_SUFFIX.get(file.suffix.lower()):
        raise InputError("{} are not read; {}".format(*advice))
