//! Reading Parquet and Arrow, and what other programs find in an exported Parquet file.

use std::fs::File;
use std::sync::Arc;

use arrow_array::types::{Float32Type, Float64Type, Int8Type};
use arrow_array::{
    ArrayRef, BinaryArray, Decimal128Array, DictionaryArray, Float32Array, Float64Array, Int64Array, RecordBatch,
    TimestampNanosecondArray, UInt64Array, cast::AsArray,
};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::file::properties::WriterProperties;
use serde_json::json;

use crate::csv_files::fields;
use crate::sandbox::Sandbox;

/// A column of this type, from its values in JSON.
fn column(data_type: DataType, values: &str) -> ArrayRef {
    let schema = Arc::new(Schema::new(vec![Field::new("c", data_type, true)]));
    let values: Vec<serde_json::Value> = serde_json::from_str(values).unwrap();
    let lines = String::from_iter(values.iter().map(|value| json!({"c": value}).to_string()));
    arrow_json::ReaderBuilder::new(schema).build(lines.as_bytes()).unwrap().next().unwrap().unwrap().column(0).clone()
}

fn floats(values: &str) -> ArrayRef {
    column(DataType::new_list(DataType::Float32, true), values)
}

fn table<'a>(columns: impl IntoIterator<Item = (&'a str, ArrayRef)>) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

/// As Parquet, an Arrow file and an Arrow stream, each in parts of two rows.
fn files(table: &RecordBatch) -> [(&'static str, Vec<u8>); 3] {
    let properties = WriterProperties::builder().set_max_row_group_row_count(Some(2)).build();
    let mut parquet = ArrowWriter::try_new(Vec::new(), table.schema(), Some(properties)).unwrap();
    let mut file = FileWriter::try_new(Vec::new(), &table.schema()).unwrap();
    let mut stream = StreamWriter::try_new(Vec::new(), &table.schema()).unwrap();
    for first in (0..table.num_rows()).step_by(2) {
        let part = table.slice(first, 2.min(table.num_rows() - first));
        parquet.write(&part).unwrap();
        file.write(&part).unwrap();
        stream.write(&part).unwrap();
    }
    let [parquet, file, stream] =
        [parquet.into_inner().unwrap(), file.into_inner().unwrap(), stream.into_inner().unwrap()];
    [("t.parquet", parquet), ("t.arrow", file), ("t.arrows", stream)]
}

#[test]
fn lists_of_every_layout_give_the_same_documents_and_hits() {
    let sandbox = Sandbox::new();
    let mut indexes = 0;
    for number in [DataType::Float32, DataType::Float64] {
        let item = Arc::new(Field::new_list_field(number, true));
        for list in [DataType::List(item.clone()), DataType::LargeList(item.clone()), DataType::FixedSizeList(item, 2)]
        {
            for (name, bytes) in files(&table([("v", column(list, "[[3, 4], null, [0.1, 2], [5, 0]]"))])) {
                indexes += 1;
                sandbox.write(name, bytes);
                sandbox.succeed(&format!("add {indexes} {name} --similar v=l2"));
                let expected = json!([{"v": [3.0, 4.0]}, {}, {"v": [0.1, 2.0]}, {"v": [5.0, 0.0]}]);
                assert_eq!(fields(&sandbox, &format!("{indexes} 0 1 2 3")), expected);
                assert_eq!(sandbox.keys(&format!("search {indexes} --near v=[0,1]")), json!([2, 0, 3]));
            }
        }
    }
}

#[test]
fn a_bad_vector_is_refused_by_its_row() {
    let sandbox = Sandbox::new();
    for (rows, cause) in [
        ("[[1, 2], [3, 4], [5]]", "1 value"),
        ("[[1, 2], [3, 4], []]", "0 values"),
        ("[[1, 2], [3, 4], [5, null]]", "index 1: null"),
        ("[[1, 2], [3, 4], [5, \"NaN\"]]", "NaN"),
    ] {
        sandbox.write("t.parquet", &files(&table([("v", floats(rows))]))[0].1);
        sandbox.fail("add ix t.parquet --similar v=l2", &["t.parquet: row 2", "\"v\"", cause]);
    }
    assert_eq!(
        sandbox.json("add ix t.parquet --similar v=l2 --skip-bad"),
        json!({"added": 2, "replaced": 0, "skipped": 1})
    );
}

#[test]
fn ordinary_columns_keep_their_values() {
    let member = |name, data_type| Field::new(name, data_type, true);
    let entries =
        DataType::Struct(vec![Field::new("key", DataType::Utf8, false), member("value", DataType::Int32)].into());
    let table = table([
        ("id", Arc::new(DictionaryArray::<Int8Type>::from_iter(["007", "8"])) as ArrayRef),
        ("big", Arc::new(UInt64Array::from(vec![Some(u64::MAX), None]))),
        ("single", Arc::new(Float32Array::from(vec![0.1, f32::NAN]))),
        ("double", Arc::new(Float64Array::from(vec![1e300, f64::NEG_INFINITY]))),
        ("money", Arc::new(Decimal128Array::from(vec![3990, -1]).with_precision_and_scale(30, 2).unwrap())),
        ("day", column(DataType::Date32, r#"["2026-01-31", "1969-12-31"]"#)),
        ("at", Arc::new(TimestampNanosecondArray::from(vec![1_000_000_001, 0]).with_timezone("Europe/Prague"))),
        ("local", column(DataType::Timestamp(TimeUnit::Millisecond, None), r#"["2026-01-31T09:30:00.5", null]"#)),
        ("size", column(DataType::Struct(vec![member("w", DataType::Int8)].into()), r#"[{"w": 1}, {"w": null}]"#)),
        ("tags", column(DataType::new_list(DataType::Utf8, true), r#"[["a", null], []]"#)),
        ("map", column(DataType::Map(Arc::new(Field::new("entries", entries, false)), false), r#"[{"k": 1}, {}]"#)),
        ("bytes", Arc::new(BinaryArray::from_vec(vec![b"\x00\xff", b""]))),
        ("v_0", Arc::new(Int64Array::from(vec![1, 2]))),
        ("v_1", Arc::new(Float32Array::from(vec![0.5, 3.0]))),
    ]);
    let expected = [
        r#"[{"id":"007","big":18446744073709551615,"single":0.1,"double":1e+300,"money":39.90,"day":"2026-01-31","#,
        r#""at":"1970-01-01T00:00:01.000000001Z","local":"2026-01-31T09:30:00.500","size":{"w":1},"tags":["a",null],"#,
        r#""map":{"k":1},"bytes":"00ff","v":[1.0,0.5]},"#,
        r#"{"id":"8","big":null,"single":null,"double":-1e+999,"money":-0.01,"day":"1969-12-31","#,
        r#""at":"1970-01-01T00:00:00Z","local":null,"size":{"w":null},"tags":[],"map":{},"bytes":"","v":[2.0,3.0]}]"#,
    ];
    let sandbox = Sandbox::new();
    for (name, bytes) in files(&table) {
        sandbox.write(name, bytes);
        sandbox.succeed(&format!("add {name}.ix {name} --key id --similar v=l2"));
        assert_eq!(fields(&sandbox, &format!("{name}.ix 007 8")).to_string(), expected.concat(), "{name}");
        assert_eq!(sandbox.keys(&format!("search {name}.ix --filter day:>2000-01-01")), json!(["007"]));
    }
}

#[test]
fn a_damaged_file_gives_an_error_and_no_crash() {
    let sandbox = Sandbox::new();
    let names = column(DataType::Utf8, r#"["a", "bc", null]"#);
    let mut random = fastrand::Rng::with_seed(6);
    for (name, whole) in files(&table([("name", names), ("v", floats("[[1, 2], null, [3, 4]]"))])) {
        sandbox.write(name, &whole);
        sandbox.succeed(&format!("add ix {name} --similar v=l2"));
        sandbox.write(name, &whole[..whole.len() - 20]);
        sandbox.fail(&format!("add ix {name} --skip-bad"), &[name]);
        for _ in 0..40 {
            let (mut bytes, at) = (whole.clone(), random.usize(..whole.len()));
            bytes[at] ^= random.u8(1..);
            sandbox.write(name, bytes);
            let (code, _, errors) = sandbox.run(&format!("search ix --queries v={name}"));
            assert!(
                code == 0 || code == 1 && errors.starts_with(&format!("error: {name}")),
                "{name} at {at}: {errors}"
            );
        }
    }
}

#[test]
fn an_export_has_typed_columns_and_a_change_to_one_wins_over_its_spelling() {
    let sandbox =
        Sandbox::with_index(r#"{"id": 1, "price": 39.90, "tags": ["a"], "v": [1, 2]} {"id": 2, "price": 45}"#);
    sandbox.succeed("export ix out.parquet");
    let mut batches = ParquetRecordBatchReader::try_new(File::open(sandbox.path("out.parquet")).unwrap(), 10).unwrap();
    let exported = batches.next().unwrap().unwrap();
    let names = Vec::from_iter(exported.schema_ref().fields().iter().map(|field| field.name().as_str()));
    assert_eq!(names, ["id", "price", "tags", "v", "#spelling"]);
    assert_eq!(exported["price"].as_primitive::<Float64Type>().values(), &[39.9, 45.0]);
    assert_eq!(exported["v"].as_list::<i32>().value(0).as_primitive::<Float32Type>().values(), &[1.0, 2.0]);

    let mut columns = exported.columns().to_vec();
    columns[1] = Arc::new(Float64Array::from(vec![12.5, 45.0]));
    sandbox.write("changed.parquet", &files(&table(names.into_iter().zip(columns)))[0].1);
    sandbox.succeed("add ix changed.parquet");
    let expected = r#"[{"id":1,"price":12.5,"tags":["a"],"v":[1.0,2.0]},{"id":2,"price":45}]"#;
    assert_eq!(fields(&sandbox, "ix 1 2").to_string(), expected);
}
