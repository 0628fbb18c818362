"""Point clouds in and out. laspy writes what we read, and reads what we write."""

import laspy
import numpy as np
import polars as pl
import pytest
from laspy.vlrs.vlrlist import VLRList
from pyproj import CRS

import densiscope
from densiscope import cli
from densiscope.api import Export, InputError
from densiscope.engine.settings import Settings
from densiscope.storage.exporting import save_export
from densiscope.storage.project import Project, save_project
from exporting import BUILT_INS, write_frame
from support import PUBLIC_DATA

real = pytest.mark.skipif(not PUBLIC_DATA.exists(), reason="The public files are absent.")
MESH = (
    "ply\nformat {} 1.0\ncomment scanned\nelement camera 1\nproperty uchar zoom\nelement vertex 3\n"
    "property float x\nproperty float y\nproperty float z\nproperty uchar red\n"
    "element face 1\nproperty list uchar uchar vertex_indices\nend_header\n"
)
VERTICES = [(0.0, 0.0, 0.5, 255), (0.0, 1.0, 0.5, 0), (9.0, 0.0, 0.25, 7)]


def cluster(source, target, *options):
    arguments = ["cluster", source, "-o", target, "--min-samples", "2", "--eps", "1.5", *options]
    assert cli.main(list(map(str, arguments))) == 0
    return target


def scan(path, version="1.4", point_format=6, crs="EPSG:32633"):
    """A file of 50 points with random bits in every field."""
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.scales, header.offsets = np.array([0.01, 0.025, 0.001]), np.array([5e5, 6e6, -7.0])
    header.add_extra_dims(
        [
            laspy.ExtraBytesParams("Normal", "3i2"),
            laspy.ExtraBytesParams("echo width", "u2", "ns", [1.0], [0.1], no_data=[0]),
        ]
    )
    header.add_crs(CRS(crs))
    header.vlrs.append(laspy.VLR("maker", 7, "", b"ours"))
    data = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(50, header=header))
    raw = data.points.array.view(np.uint8)
    raw[:] = np.random.default_rng(0).integers(128, size=len(raw))
    data.withheld[:] = 0
    data.X, data.Y, data.Z = np.random.default_rng(0).integers(300, size=(3, 50))
    if version == "1.4":
        data.evlrs = VLRList([laspy.VLR("maker", 8, "", b"late")])
    data.write(path)
    return laspy.read(path)


def assert_same_scan(before, after):
    for name in before.points.array.dtype.names:
        assert before.points.array[name].tobytes() == after.points.array[name].tobytes(), name
    for facts in (
        lambda h: (h.version, h.point_format.id, h.global_encoding.value, h.parse_crs()),
        lambda h: [*h.scales, *h.offsets, *h.mins, *h.maxs],
        lambda h: [r.record_data for r in (*h.vlrs, *(h.evlrs or ())) if r.user_id == "maker"],
    ):
        assert facts(before.header) == facts(after.header)


@pytest.mark.parametrize(
    ("version", "point_format", "extension"),
    [("1.2", 0, ".las"), ("1.2", 3, ".laz"), ("1.3", 5, ".las"), ("1.4", 8, ".laz")],
)
def test_las_is_kept_whole_through_a_project(read, tmp_path, version, point_format, extension):
    before = scan(tmp_path / f"a{extension}", version, point_format)
    table = read(None, f"a{extension}")
    assert (table.numbers[list(table.features)].to_numpy() == before.xyz).all()
    assert [table.columns[axis].unit for axis in table.features] == ["m"] * 3
    save_project(Project("a", table, Settings()), tmp_path / "a.densiscope")
    after = laspy.read(cluster(tmp_path / "a.densiscope", tmp_path / f"b{extension}"))
    assert_same_scan(before, after)
    assert (after["cluster"] == densiscope.cluster(before.xyz, eps=1.5, min_samples=2).labels).all()


def test_an_export_can_be_clustered_and_exported_again(read, tmp_path):
    before = scan(tmp_path / "a.las")
    first = cluster(tmp_path / "a.las", tmp_path / "b.laz", "--where", "classification > 50")
    is_out = np.asarray(before.classification) <= 50
    assert ((laspy.read(first)["cluster"] == -2) == is_out).all()
    assert_same_scan(laspy.read(first), laspy.read(cluster(first, tmp_path / "c.las")))
    cells = read(None, "c.las").cells
    assert (cells["cluster"].is_null() == pl.Series(is_out)).all()
    assert ((cells["role"] == "excluded") == pl.Series(is_out)).all()
    assert cells["cluster_2"].null_count() == 0


def test_a_member_has_its_own_role_code(tmp_path):
    scan(tmp_path / "a.las")
    options = ["--algorithm=kmeans", "--where=classification > 50", f"--output={tmp_path}/b.las"]
    assert cli.main(["cluster", str(tmp_path / "a.las"), *options]) == 0
    assert set(laspy.read(tmp_path / "b.las")["role"]) == {3, 5}


def test_heights_in_another_unit_are_converted_for_clustering(read, tmp_path):
    before = scan(tmp_path / "a.las", crs="EPSG:2992+5703")  # Feet across, and metres up.
    table = read(None, "a.las")
    assert table.numbers[table.features[2]].to_numpy() == pytest.approx(before.xyz[:, 2] / 0.3048)
    assert [table.columns[axis].unit for axis in table.features] == ["ft"] * 3
    after = laspy.read(cluster(tmp_path / "a.las", tmp_path / "b.las"))
    assert_same_scan(before, after)
    assert list(after.point_format.extra_dimension_names)[2:] == ["cluster", "role"]


def test_a_projection_without_a_code_is_not_taken_for_degrees(read, tmp_path):
    data = scan(tmp_path / "a.las", "1.2", 0)
    keys = data.vlrs.get("GeoKeyDirectoryVlr")[0].geo_keys
    keys[1].id, keys[1].value_offset = 2048, 4269
    data.write(tmp_path / "a.las")
    assert laspy.read(tmp_path / "a.las").header.parse_crs().is_geographic
    assert read(None, "a.las").position.crs is None
    written = cluster(tmp_path / "a.las", tmp_path / "b.las", "--crs", "EPSG:26910")
    assert laspy.read(written).header.parse_crs().to_epsg() == 26910


@pytest.mark.parametrize("name", ["a.laz", "a.ply"])
def test_any_table_loses_nothing(read, tmp_path, name):
    frame = pl.DataFrame(
        {
            "east": [500_000.25, 500_001.5],
            "north": [1e6 + 1 / 3, 6e6],
            "intensity": [5, 6],
            "a name with spaces, and over thirty-two letters": ["é a", None],
            "count": [2**40, 3],
            "gaps": [None, -1],
        }
    )
    write_frame(frame, tmp_path / name, frame["east", "north"], crs="EPSG:32633")
    table = read(None, name)
    north = "north" if name == "a.laz" else "y"  # It is finer than any grid that LAS has.
    assert table.cells["x", north, *frame.columns[2:]].rows() == frame.rows()
    assert table.position.crs == "EPSG:32633"


def test_las_refuses_a_row_with_no_position(tmp_path):
    frame = pl.DataFrame({"x": [1.0, None], "y": [2.0, 3.0]})
    with pytest.raises(InputError, match="1 of the rows lack"):
        write_frame(frame, tmp_path / "a.las", frame)


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_ply_keeps_its_encoding_comments_and_faces(read, tmp_path, encoding):
    order = ">" if "big" in encoding else "<"
    camera, faces = b"\x09", b"\x03\x00\x01\x02"
    vertices = np.array(VERTICES, f"{order}f4,{order}f4,{order}f4,u1").tobytes()
    if encoding == "ascii":
        camera, faces = b"9\r\n", b"3 0 1 2\r\n"
        vertices = "".join(" {}\t{}  {} {} \r\n\r\n".format(*row) for row in VERTICES).encode()
    table = read(MESH.format(encoding).encode() + camera + vertices + faces, "a.ply")
    assert (table.cells.rows(), table.features) == (VERTICES, ("x", "y", "z"))
    save_project(Project("a", table, Settings()), tmp_path / "a.densiscope")
    written = cluster(tmp_path / "a.densiscope", tmp_path / "b.ply").read_bytes()
    header, body = written.split(b"end_header\n")
    assert set(MESH.format(encoding).encode().splitlines()[:-1]) < set(header.splitlines())
    assert b"property int cluster" in header and body.startswith(camera) and body.endswith(faces)
    again = read(None, "b.ply").cells
    assert again[:, :4].equals(table.cells) and again["cluster"].to_list() == [0, 0, -1]
    some = Export(
        table.cells[1:], table, position=table.position, coordinates=table.numbers[1:, :3]
    )
    save_export(some, tmp_path / "c.ply", BUILT_INS)
    assert read(None, "c.ply").cells.rows() == VERTICES[1:]
    assert b"face" not in (tmp_path / "c.ply").read_bytes()


def test_ply_keeps_a_long_coordinate_system(read, tmp_path):
    crs, frame = CRS("EPSG:2992+5703").to_wkt(), pl.DataFrame({"x": 1.0, "y": 2.0})
    write_frame(frame, tmp_path / "a.ply", frame, crs=crs)
    assert len(crs) > 1000 and read(None, "a.ply").position.crs == crs


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("9\n0 0 0 1\n", "cut short"),
        ("9\n" + "0 0 0 256\n" * 3, "256"),
        ("9\n" + "0 0 0\n" * 3, "columns"),
    ],
)
def test_a_wrong_ply(read, body, said):
    with pytest.raises(InputError, match=f"not a PLY file.*{said}"):
        read(MESH.format("ascii") + body, "a.ply")


@real
def test_real_clouds(tmp_path):
    source = PUBLIC_DATA / "autzen_trim.laz"
    options = "--where", "classification != 2", "--eps", "6ft", "--min-samples", "5"
    after = laspy.read(cluster(source, tmp_path / "a.laz", *options))
    labels = after["cluster"]
    assert (labels.max() + 1, (labels == -1).sum(), (labels != -2).sum()) == (98, 975, 83_893)
    before = laspy.read(source)
    before.update_header()
    assert_same_scan(before, after)
    table = densiscope.read_table(PUBLIC_DATA / "text_extradim.ply")
    assert " ".join(table.cells.columns) == "x y z nx ny nz red green blue alpha omg"
    assert table.cells.row(0)[-5:] == (63, 200, 64, 255, 1234)
