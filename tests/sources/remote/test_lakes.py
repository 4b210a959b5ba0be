"""Deleted rows stay deleted. Neither library writes the files that mark them, so these tests do."""

import json
import struct
import uuid
import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from feataudit import FeatauditError
from tests.support import audit, on, only

TABLE = pa.table({"x": range(10), "part": [1, 2, 3, 4, 5] * 2, "y": range(10)})


def total(source, column="x"):
    return only(audit(source, {"aggregate": {"sql": f"sum({column})", "min": 0}})).observed


def test_delta_gives_the_version_that_is_asked_for(project):
    from deltalake import DeltaTable, write_deltalake

    write_deltalake("t", TABLE, partition_by=["part"])
    DeltaTable("t").delete("x > 6")
    assert [total("t"), total({"path": "t", "version": 0}), total("t", "part")] == [21, 45, 18]
    assert audit("t").features.type.tolist() == ["number", "number"]
    with pytest.raises(FeatauditError, match="has no version 9. The latest is 1"):
        total({"path": "t", "version": 9})
    for part in project.folder.glob("t/part=1/*"):
        part.unlink()
    with pytest.raises(FeatauditError, match="not found"):
        total("t")


def commit(*actions):
    Path("t/_delta_log/00000000000000000001.json").write_text("\n".join(map(json.dumps, actions)))


def protocol(feature):
    features = {"readerFeatures": [feature], "writerFeatures": [feature]}
    return {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}}


def first_action(kind):
    lines = Path("t/_delta_log/00000000000000000000.json").read_text().splitlines()
    return next(action[kind] for action in map(json.loads, lines) if kind in action)


def test_deltas_deletion_vectors_are_honoured(project, stores):
    from pyroaring import BitMap64

    source = stores.delta("t", TABLE)
    bitmap = struct.pack("<i", 1681511377) + BitMap64([8, 9]).serialize()
    content = b"\1" + struct.pack(">i", len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap))
    place = {"storageType": "p", "pathOrInlineDv": project.write("t/deleted.bin", content).as_uri(), "offset": 1}
    add = first_action("add")
    commit(
        protocol("deletionVectors"),
        {"remove": {"path": add["path"], "dataChange": True}},
        {"add": add | {"deletionVector": place | {"sizeInBytes": len(bitmap), "cardinality": 2}}},
    )
    assert total(source) == 28


def test_deltas_renamed_columns_are_read_and_an_unknown_feature_is_refused(stores):
    source = stores.delta("t", TABLE)
    described = first_action("metaData")
    schema = json.loads(described["schemaString"])
    for number, (field, name) in enumerate(zip(schema["fields"], ["part", "x", "y"], strict=True), 1):
        field["metadata"] = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": field["name"]}
        field["name"] = name
    mapping = {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "3"}
    commit(
        protocol("columnMapping"),
        {"metaData": described | {"schemaString": json.dumps(schema), "configuration": mapping}},
    )
    assert (total(source), total(source, "part")) == (30, 45)
    commit(protocol("somethingNew"))
    with pytest.raises(FeatauditError, match="somethingNew"):
        total(source)


def test_iceberg_gives_the_snapshot_that_is_asked_for(stores):
    source = stores.iceberg("t", TABLE)
    table = stores.catalog().load_table("ml.t")
    first = table.current_snapshot().snapshot_id
    table.delete("x > 6")
    with table.update_schema() as update:
        update.rename_column("part", "piece").union_by_name(pa.schema({"added": pa.float64()}))
    assert [total(source), total(source, "piece"), total(source | {"snapshot": first}, "part")] == [21, 18, 30]
    assert only(audit(source, columns=[on("added", "not_null")])).observed == 7
    for change, message in [
        ({"snapshot": 1}, "Snapshot not found"),
        ({"table": "ml.other"}, "does not exist"),
        ({"iceberg": "other"}, "no Iceberg catalog 'other' is configured"),
    ]:
        with pytest.raises(FeatauditError, match=message):
            total(source | change)


@pytest.mark.parametrize("kind", ["POSITION_DELETES", "EQUALITY_DELETES"])
def test_icebergs_delete_files_are_honoured_or_refused(project, stores, monkeypatch, kind):
    from pyiceberg import manifest
    from pyiceberg.typedef import Record

    source = stores.iceberg("t", TABLE)
    table = stores.catalog().load_table("ml.t")
    (task,) = table.scan().plan_files()
    deletes = {"file_path": [task.file.file_path] * 2, "pos": [8, 9]} if kind == "POSITION_DELETES" else {"x": [8, 9]}
    pq.write_table(pa.table(deletes), path := project.folder / f"{uuid.uuid4()}.parquet")
    file = manifest.DataFile.from_args(
        content=manifest.DataFileContent[kind],
        file_path=path.as_uri(),
        file_format=manifest.FileFormat.PARQUET,
        partition=Record(),
        record_count=2,
        file_size_in_bytes=path.stat().st_size,
        equality_ids=None if kind == "POSITION_DELETES" else [1],
    )
    file.spec_id = 0
    with monkeypatch.context() as patch:
        patch.setattr(manifest.ManifestWriterV2, "content", lambda self: manifest.ManifestContent.DELETES)
        with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
            append.append_data_file(file)
    if kind == "POSITION_DELETES":
        assert total(source) == 28
    else:
        with pytest.raises(FeatauditError, match="does not yet support equality deletes"):
            total(source)
