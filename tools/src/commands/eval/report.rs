//! What was measured.

use std::collections::BTreeMap;

use anyhow::Result;
use indicatif::HumanBytes;
use pivotry::{Calibration, Method, Searcher};
use serde::Serialize;

use super::describe_calibration;
use super::trial::Point;
use crate::commands::stats::print_table;
use crate::output::{Output, counted};

#[derive(Serialize)]
pub struct Report<'a> {
    pub field: &'a str,
    pub k: usize,
    pub queries: usize,
    /// That of the user's index. A temporary one has none.
    pub calibration: Option<Calibration>,
    pub methods: Vec<Curve>,
    /// In the user's index.
    pub exact: Point,
}

#[derive(Serialize)]
pub struct Curve {
    pub method: Method,
    /// Of the field's objects, lists and pivots.
    bytes: u64,
    /// `None` for the user's own index.
    build_seconds: Option<f64>,
    pub points: Vec<Point>,
}

impl Curve {
    pub fn new(
        method: Method,
        searcher: &Searcher,
        field: &str,
        build_seconds: Option<f64>,
        points: Vec<Point>,
    ) -> Result<Self> {
        let stats = searcher.stats()?;
        let (mut bytes, mut pivot_files) = (0, BTreeMap::new());
        let columns = stats.fields.iter().filter(|stats| stats.name == field).flat_map(|stats| &stats.segments);
        for (column, segment) in columns.zip(&stats.segment_list) {
            bytes += segment.bytes_by_field.get(field).unwrap_or(&0);
            pivot_files.extend(column.pivot_file.as_ref().and_then(|file| segment.bytes_by_file.get_key_value(file)));
        }
        Ok(Self { method, bytes: bytes + pivot_files.into_values().sum::<u64>(), build_seconds, points })
    }
}

impl Report<'_> {
    pub fn title(&self) -> String {
        let queries = if self.queries == 1 { "1 query".to_owned() } else { format!("{} queries", self.queries) };
        format!("Field {:?}: {queries} for {} each, on one thread", self.field, counted(self.k as u64, "hit"))
    }

    pub fn print(&self, output: &mut Output) -> Result<()> {
        output.line(self.title())?;
        if let Some(calibration) = &self.calibration {
            output.line(format_args!("Calibrated {}", describe_calibration(calibration)))?;
        }
        let points =
            self.methods.iter().flat_map(|curve| curve.points.iter().map(|point| (curve.method.to_string(), point)));
        let rows = points.chain([("exact".to_owned(), &self.exact)]).map(|(method, point)| {
            let Point { target, recall, standard_error, searches_per_second } = point;
            let speed = format!("{searches_per_second:.*}", if *searches_per_second < 10.0 { 2 } else { 0 });
            vec![method, target.to_string(), format!("{recall:.4}"), format!("{standard_error:.4}"), speed]
        });
        print_table(&["method", "target", "recall", "±", "searches/s"], rows.collect(), output)?;
        let indexes = self.methods.iter().map(|curve| {
            let index =
                curve.build_seconds.map_or("yours".to_owned(), |seconds| format!("temporary, built in {seconds:.1} s"));
            vec![curve.method.to_string(), HumanBytes(curve.bytes).to_string(), index]
        });
        print_table(&["method", "size", "index"], indexes.collect(), output)
    }
}
