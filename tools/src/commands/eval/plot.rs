//! Recall against speed, as SVG.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use plotters::prelude::*;

use super::report::Report;
use crate::output::Draft;

const FONT: &str = "sans-serif";

/// Okabe and Ito's, which the colour-blind can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(240, 228, 66),
];

pub struct Plot(Draft, BufWriter<File>);

impl Plot {
    /// Before the measuring, so that a file which cannot be written wastes none.
    pub fn create(path: &Path) -> Result<Self> {
        Draft::create(path).map(|(draft, file)| Self(draft, file))
    }

    pub fn draw(self, report: &Report) -> Result<()> {
        let Self(draft, mut file) = self;
        file.write_all(svg(report)?.as_bytes()).and_then(|()| file.flush()).with_context(|| draft.failure())?;
        draft.sync()?;
        draft.publish()
    }
}

fn svg(report: &Report) -> Result<String> {
    let curves = report.methods.iter().zip(COLOURS.into_iter().cycle());
    let curves = curves.map(|(curve, colour)| (curve.method.to_string(), &curve.points[..], colour));
    let curves = Vec::from_iter(curves.chain([("exact".to_owned(), std::slice::from_ref(&report.exact), BLACK)]));
    let points = || curves.iter().flat_map(|(_, points, _)| *points);
    let least_recall = points().map(|point| point.recall).fold(0.99, f64::min);
    let speeds = || points().map(|point| point.searches_per_second);
    // Whole powers of ten, so that the axis has labels.
    let slowest = 10f64.powf((speeds().fold(f64::MAX, f64::min) / 1.1).log10().floor());
    let fastest = 10f64.powf((speeds().fold(0.0, f64::max) * 1.1).log10().ceil());
    let room = 0.03 * (1.0 - least_recall);

    let mut svg = String::new();
    {
        let sheet = SVGBackend::with_string(&mut svg, (800, 520)).into_drawing_area();
        sheet.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&sheet)
            .caption(report.title(), (FONT, 20))
            .margin(20)
            .x_label_area_size(45)
            .y_label_area_size(75)
            .build_cartesian_2d(least_recall - room..1.0 + room, (slowest..fastest * 1.01).log_scale())?;
        let mut mesh = chart.configure_mesh();
        mesh.x_desc("recall").y_desc("searches a second").label_style((FONT, 15)).x_max_light_lines(0);
        mesh.y_label_formatter(&|speed| (*speed as f32).to_string()).y_labels(8).draw()?;
        for (name, points, colour) in &curves {
            let places = points.iter().map(|point| (point.recall, point.searches_per_second));
            chart
                .draw_series(LineSeries::new(places, colour.filled().stroke_width(2)).point_size(4))?
                .label(name)
                .legend(|place| Circle::new(place, 4, colour.filled()));
        }
        let mut legend = chart.configure_series_labels();
        legend.position(SeriesLabelPosition::LowerLeft).legend_area_size(15).label_font((FONT, 15));
        legend.background_style(WHITE).draw()?;
        sheet.present()?;
    }
    Ok(svg)
}

pub fn require_svg(path: PathBuf) -> Result<PathBuf, &'static str> {
    let is_svg = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg"));
    if is_svg { Ok(path) } else { Err("the plot is drawn as SVG, so the name must end in .svg") }
}
