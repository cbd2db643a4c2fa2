//! Time series, whose distance from a query is that of their nearest window.

use std::convert::Infallible;

use pivotry_codecs::series::{Pattern, Series};

use super::{Ruler, Space};
use crate::{Object, Unfit};

const MOST_VALUES: usize = 1 << 25;
const LONGEST_QUERY: usize = 1 << 16;
/// Warping one window, which no deadline stops, can take as many steps as the square of this.
const LONGEST_WARPED_QUERY: usize = 1 << 13;

pub(super) struct Sliding {
    /// How far a value may move, as a share of the query's length.
    pub(super) band: f64,
}

pub(crate) fn is_value(value: f64) -> bool {
    value.abs() <= Series::LARGEST_VALUE
}

fn values(object: &Object) -> Result<Vec<f64>, Unfit> {
    match object {
        _ if object.len() > MOST_VALUES => {
            Err(Unfit::new(format!("it has {} values, and a series has at most {MOST_VALUES}", object.len())))
        }
        Object::F32(_) | Object::F64(_) | Object::F16(_) | Object::U8(_) | Object::I8(_) => Ok(object.to_f64s()),
        Object::Integers(integers) => match integers.iter().position(|&it| it as f64 as i128 != i128::from(it)) {
            Some(at) => {
                Err(Unfit::new(format!("its value at index {at} is {}, which f64 cannot hold exactly", integers[at])))
            }
            None => Ok(integers.iter().map(|&integer| integer as f64).collect()),
        },
        _ => Err(Unfit::wrong_kind(object, "a series of numbers")),
    }
}

impl Space for Sliding {
    fn encode(&self, object: &Object, row: &mut Vec<u8>) -> Result<(), Unfit> {
        let values = values(object)?;
        let fault = match values.iter().position(|&value| !is_value(value)) {
            Some(at) if values[at].is_finite() => {
                format!("its value at index {at} is {:e}, and the limit is ±{:e}", values[at], Series::LARGEST_VALUE)
            }
            Some(at) => format!("its value at index {at} is {}, not a finite number", values[at]),
            None if values.len() < 2 => format!("a series has at least 2 values, not {}", values.len()),
            None => {
                Series::write(&values, row);
                return Ok(());
            }
        };
        Err(Unfit::new(fault))
    }

    fn decode(&self, row: &[u8]) -> Object<'static> {
        Series::read(row).to_vec().into()
    }

    fn check_query(&self, query: &[u8]) -> Result<(), Unfit> {
        let (length, longest) =
            (Series::read(query).len(), if self.band > 0.0 { LONGEST_WARPED_QUERY } else { LONGEST_QUERY });
        if length <= longest {
            return Ok(());
        }
        Err(Unfit::new(format!("a series to search for has at most {longest} values, not {length}")))
    }

    fn ruler(&self, query: &[u8]) -> Box<dyn Ruler + '_> {
        Box::new(self.prepare(query))
    }

    fn pattern(&self, query: &[u8]) -> Option<Pattern> {
        Some(self.prepare(query))
    }

    fn is_symmetric(&self) -> bool {
        false
    }

    fn cost(&self, row_bytes: usize) -> f32 {
        100.0 + row_bytes as f32
    }
}

impl Sliding {
    fn prepare(&self, query: &[u8]) -> Pattern {
        let query = Series::read(query);
        // 0.29 of 100 is 29, although the product of the doubles is just under it.
        Pattern::new(query, (self.band * query.len() as f64 + 1e-9) as usize)
    }
}

impl Ruler for Pattern {
    /// Infinite for a series that is shorter than the query.
    fn distance(&mut self, row: &[u8], bound: f64) -> f64 {
        let Ok(nearest) = self.search(Series::read(row), (1, bound), || Ok::<_, Infallible>(()));
        nearest.first().map_or(f64::INFINITY, |window| window.distance)
    }
}
