//! Times as an SVG plot, with two logarithmic axes.

use std::fmt::Write;

/// One contender's times, in microseconds.
pub struct Series {
    pub name: &'static str,
    pub points: Vec<(f64, f64)>,
}

/// The powers of ten that enclose some values, and the pixels that they are spread over.
struct Axis {
    powers: [i32; 2],
    pixels: [f64; 2],
}

impl Axis {
    fn new(values: impl Iterator<Item = f64>, pixels: [f64; 2]) -> Self {
        let widen =
            |[low, high]: [i32; 2], log: f64| [low.min(log.floor() as i32), high.max(log.ceil() as i32)];
        Self { powers: values.map(f64::log10).fold([i32::MAX, i32::MIN], widen), pixels }
    }

    fn at(&self, value: f64) -> f64 {
        let Self { powers: [low, high], pixels: [start, end] } = *self;
        start + (end - start) * (value.log10() - f64::from(low)) / f64::from(high - low)
    }

    /// Each power of ten, and its place.
    fn ticks(&self) -> impl Iterator<Item = (f64, f64)> {
        (self.powers[0]..=self.powers[1]).map(|power| 10_f64.powi(power)).map(|value| (value, self.at(value)))
    }
}

/// The last series is the library's.
pub fn svg(title: &str, x_name: &str, all: &[Series]) -> Result<String, std::fmt::Error> {
    let points = || all.iter().flat_map(|series| &series.points);
    let xs = Axis::new(points().map(|point| point.0), [70.0, 520.0]);
    let ys = Axis::new(points().map(|point| point.1), [270.0, 40.0]);
    let mut out = String::from(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 620 320" font-family="sans-serif" font-size="12">"#,
    );
    writeln!(
        out,
        r#"<rect width="620" height="320" fill="white"/><text x="70" y="22" font-size="14">{title}</text>"#
    )?;
    writeln!(out, r#"<text x="295" y="310" text-anchor="middle">{x_name}</text>"#)?;
    for (value, x) in xs.ticks() {
        writeln!(out, r#"<text x="{x:.0}" y="288" text-anchor="middle">{value}</text>"#)?;
    }
    for (value, y) in ys.ticks() {
        writeln!(
            out,
            r##"<path d="M70 {y:.0}H520" stroke="#ddd"/><text x="62" y="{y:.0}" dy="4" text-anchor="end">{} ms</text>"##,
            value / 1e3
        )?;
    }
    for (Series { name, points }, colour) in all.iter().rev().zip(["#1558b0", "#b3590a", "#666"]) {
        let line: Vec<_> = points.iter().map(|&(x, y)| format!("{:.0},{:.0}", xs.at(x), ys.at(y))).collect();
        writeln!(
            out,
            r#"<polyline points="{}" fill="none" stroke="{colour}" stroke-width="2"/>"#,
            line.join(" ")
        )?;
        let end = points.last().map_or(0.0, |point| ys.at(point.1));
        writeln!(out, r#"<text x="528" y="{end:.0}" dy="4" fill="{colour}">{name}</text>"#)?;
    }
    Ok(out + "</svg>\n")
}
