"""Compares a street's yearly irradiation with Radiance's, with no reflections.

Run it as `python benchmarks/radiance.py`, after `pip install pyradiance`. Radiance's answer is the product of
daylight coefficients from rfluxmtx and the year's mean Perez sky from gendaymtx.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pvlib

import umbracast as uc

#: A TMY3 file for Greensboro, North Carolina.
WEATHER = Path(pvlib.__file__).parent / "data" / "723170TYA.CSV"
#: Each of Tregenza's patches is divided this many times each way, into patches of about 2°.
SUBDIVISIONS = 6
#: The centres and sizes of two rows of buildings, along a street that is 16 m wide and runs east and west.
BUILDINGS = [((0, 14, 7.5), (120, 12, 15)), ((0, -14, 9), (120, 12, 18))]
UP, SOUTH, NORTH = (0, 0, 1), (0, -1, 0), (0, 1, 0)
#: A position and a normal for each sensor.
SENSORS = {
    "Open ground": ((0, -3000, 0.01), UP),
    "Street, north side": ((0, 6, 0.01), UP),
    "Street, middle": ((0, 0, 0.01), UP),
    "Street, south side": ((0, -6, 0.01), UP),
    **{f"South-facing façade, {z} m up": ((0, 7.99, z), SOUTH) for z in (2, 8, 14)},
    **{f"North-facing façade, {z} m up": ((0, -7.99, z), NORTH) for z in (2, 8, 14)},
    "Roof, level": ((0, 14, 15.01), UP),
    "Roof, tilted 30° to the south": ((0, 14, 15.5), (0, -0.5, 0.75**0.5)),
}
SKY = f"""#@rfluxmtx h=u
void glow ground_glow 0 0 4 1 1 1 0
ground_glow source ground 0 0 4 0 0 -1 180
#@rfluxmtx h=r{SUBDIVISIONS} u=Y
void glow sky_glow 0 0 4 1 1 1 0
sky_glow source sky 0 0 4 0 0 1 180
"""


def run_radiance(root, command, text, folder):
    """Runs one of the programs in pyradiance's folder `root`, and returns the RGB triples that it prints."""
    paths = {
        "PATH": f"{root / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "RAYPATH": f".{os.pathsep}{root / 'lib'}",
    }
    output = subprocess.run(
        command.split(),
        input=text,
        cwd=folder,
        env=os.environ | paths,
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    return np.array(output.split("\n\n", 1)[1].split(), float).reshape(-1, 3)


def wea_text():
    """Returns the weather in Radiance's format, as pvlib reads it, and the number of hours."""
    table, place = pvlib.iotools.read_tmy3(WEATHER, coerce_year=2027)
    middles = table.index - np.timedelta64(30, "m")
    header = (
        f"place Greensboro\nlatitude {place['latitude']}\nlongitude {-place['longitude']}\n"
        f"time_zone {-15 * place['TZ']:g}\nsite_elevation {place['altitude']}\nweather_data_file_units 1\n"
    )
    records = zip(middles, table.dni, table.dhi, strict=True)
    lines = [f"{time.month} {time.day} {time.hour + 0.5} {dni} {dhi}\n" for time, dni, dhi in records]
    return header + "".join(lines), len(lines)


def radiance_energies(root, meshes, points, normals):
    """Returns the kWh/m² (2, N) from the sun and from the sky."""
    corners = np.concatenate([mesh.vertices[mesh.faces] for mesh in meshes]).reshape(-1, 9)
    polygons = [f"black polygon p{i} 0 0 9 {' '.join(map(str, each))}\n" for i, each in enumerate(corners)]
    rays = "".join(" ".join(map(str, ray)) + "\n" for ray in np.c_[points, normals])
    weather, hours = wea_text()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "street.rad").write_text("void plastic black 0 0 5 0 0 0 0 0\n" + "".join(polygons))
        Path(folder, "sky.rad").write_text(SKY)
        # The one ambient bounce is the ray from the sensor to the sky.
        command = f"rfluxmtx -I+ -ab 1 -ad 1000000 -lw 1e-8 -y {len(points)} - sky.rad street.rad"
        coefficients = run_radiance(root, command, rays, folder)[:, 1].reshape(len(points), -1)
        command = f"gendaymtx -O1 -A -m {SUBDIVISIONS} -c 1 1 1 -g 0 0 0"
        skies = [run_radiance(root, f"{command} {part}", weather, folder)[:, 1] for part in ("-d", "-s")]
    return np.array(skies) @ coefficients.T * hours / 1000


def main():
    package = importlib.util.find_spec("pyradiance")
    if not package:
        sys.exit("This comparison needs Radiance: pip install pyradiance")
    boxes = [(uc.box(size), center) for center, size in BUILDINGS]
    meshes = [uc.Mesh(box.vertices + center, box.faces) for box, center in boxes]
    points, normals = np.array(list(SENSORS.values()), float).swapaxes(0, 1)
    study = uc.IrradiationStudy(uc.Scene([*meshes, uc.plane(8000)]), WEATHER, albedo=0)
    ours = study.at_points(points, normals=normals)
    beams, diffuses = radiance_energies(Path(package.origin).parent, meshes, points, normals)

    print("| kWh/m² a year | Umbracast | Radiance | Difference | Beam | Diffuse |\n|---|--:|--:|--:|--:|--:|")
    for index, name in enumerate(SENSORS):
        own, theirs = ours.values[index], beams[index] + diffuses[index]
        beam = f"{ours.parts['beam'][index]:,.0f} and {beams[index]:,.0f}"
        diffuse = f"{ours.parts['diffuse'][index]:,.0f} and {diffuses[index]:,.0f}"
        print(f"| {name} | {own:,.0f} | {theirs:,.0f} | {own / theirs - 1:+.1%} | {beam} | {diffuse} |")


if __name__ == "__main__":
    main()
