//! How to read each column, by the first rows.

use anyhow::{Result, anyhow, bail};

use super::column::{Class, Column, as_typed, is_missing};
use super::date::{self, DateOrder};
use super::number::{self, Decimal};
use super::rows::Sampled;
use crate::input::Reading;
use crate::input::cell::excerpt;
use crate::input::known::Ground;
use crate::output::shell_word;

/// A column's cells that are not empty, with their lines.
pub type Cells<'a> = Vec<(u64, &'a str)>;

pub fn cells(rows: &[Sampled], column: usize) -> Cells<'_> {
    let cells = rows.iter().filter_map(|row| Some((row.line, row.cells.get(column)?.trim())));
    cells.filter(|(_, cell)| !cell.is_empty()).collect()
}

/// What holds for a whole file.
pub struct Habits {
    separator: u8,
    stated_decimal: Option<Decimal>,
    shown_decimal: Option<Decimal>,
    stated_order: Option<DateOrder>,
    shown_order: Option<DateOrder>,
}

impl Habits {
    /// A column that leaves no doubt speaks for those that do, unless another one contradicts it.
    pub fn new(columns: &[Cells], separator: u8, reading: &Reading) -> Self {
        let (mut decimals, mut orders) = (Vec::new(), Vec::new());
        for values in columns.iter().map(values) {
            if values.iter().all(|value| number::looks_numeric(value)) {
                let is_telling = |&mark: &Decimal| mark == Decimal::Point || has_decimal_commas(&values, separator);
                decimals.extend(only(number::possible_marks(&values)).filter(is_telling));
            } else if values.iter().all(|value| Class::of_cell(value) == Class::Date) {
                orders.extend(only(possible_orders(&values)));
            }
        }
        let (shown_decimal, shown_order) = (only(decimals), only(orders));
        Self { separator, stated_decimal: reading.decimal, shown_decimal, stated_order: reading.dates, shown_order }
    }

    /// Also gives a warning if the column is text only because of some of its cells.
    pub fn guess(&self, name: &str, cells: &Cells) -> Result<(Column, Option<String>)> {
        let values = values(cells);
        let classes = Vec::from_iter(values.iter().map(|value| Class::of_cell(value)));
        let count = |class| classes.iter().filter(|&&other| other == class).count();
        let likely = [Class::Number, Class::Date, Class::Boolean, Class::Json]
            .into_iter()
            .find(|&class| count(class) > 0 && 2 * count(class) >= classes.len());
        let text = Column::plain(Class::Text, Ground::Guessed);
        let has_codes = values.iter().any(|value| number::is_code(value) && number::looks_numeric(value));
        let are_labels = values.iter().all(|value| number::is_label(value));
        let Some(class) = likely.filter(|_| !has_codes && !are_labels) else { return Ok((text, None)) };
        let warning = |&(line, cell): &(u64, &str), hint| {
            let (cell, class) = (excerpt(cell), class.name());
            Some(format!("field {name:?} is read as text, not {class}, since line {line} has {cell:?}{hint}"))
        };
        if let Some(odd) = cells.iter().find(|(_, cell)| !is_missing(cell) && Class::of_cell(cell) != class) {
            return Ok((text, warning(odd, "")));
        }
        let column = self.column(name, cells, class, Ground::Guessed)?;
        let unfit = cells.iter().find(|(_, cell)| column.read(name, cell).is_err());
        Ok(unfit.map_or((column, None), |unfit| (text, warning(unfit, column.hint_for_marks(unfit.1)))))
    }

    /// A column whose class is settled.
    pub fn column(&self, name: &str, cells: &Cells, class: Class, ground: Ground) -> Result<Column> {
        let column = Column::plain(class, ground);
        let currency = || cells.iter().find_map(|(_, cell)| number::currency(cell));
        let settled = match class {
            Class::Number => {
                self.decimal(cells, ground).map(|decimal| Column { decimal, currency: currency(), ..column })
            }
            Class::Date => self.order(cells).map(|order| Column { order, ..column }),
            _ => Ok(column),
        };
        let remedy = if ground == Ground::Guessed { as_typed(&shell_word(name), "keyword") } else { String::new() };
        settled.map_err(|doubt| anyhow!("field {name:?}: {doubt}{remedy}"))
    }

    fn decimal(&self, cells: &Cells, ground: Ground) -> Result<Option<Decimal>> {
        let values = values(cells);
        let marked = cells.iter().find(|(_, cell)| cell.contains(['.', ',']) && number::looks_numeric(cell));
        // Such as latitudes from another program. Counts would not all lie between a thousand and a million.
        let may_be_pasted =
            || self.shown_decimal == Some(Decimal::Comma) && values.iter().all(|value| value.matches('.').count() == 1);
        Ok(match (&number::possible_marks(&values)[..], marked) {
            _ if self.stated_decimal.is_some() => self.stated_decimal,
            ([Decimal::Comma], _) if ground == Ground::Guessed && !has_decimal_commas(&values, self.separator) => {
                self.shown_decimal
            }
            (&[only], _) => Some(only),
            ([_, _], Some((line, cell))) if self.shown_decimal.is_none() || may_be_pasted() => {
                if self.separator == b';' || may_be_pasted() || values.iter().any(|value| value.contains(',')) {
                    bail!(
                        "the mark in {cell:?} on line {line} could part thousands or decimals; give --decimal point or --decimal comma"
                    );
                }
                None
            }
            _ => self.shown_decimal,
        })
    }

    fn order(&self, cells: &Cells) -> Result<Option<DateOrder>> {
        let needs_order = |cell: &str| date::parse(cell, None).is_none() && Class::of_cell(cell) == Class::Date;
        let Some((line, cell)) = cells.iter().find(|(_, cell)| needs_order(cell)) else { return Ok(self.stated_order) };
        let orders = possible_orders(&values(cells));
        // Nobody writes the month first with points.
        let customary = cell.chars().find(|letter| !letter.is_ascii_digit()).filter(|&mark| mark == '.');
        let order = self.stated_order.or(only(orders.clone())).or(self.shown_order);
        match order.or(customary.map(|_| DateOrder::DayFirst)) {
            None if !orders.is_empty() => {
                bail!(
                    "{cell:?} on line {line} could start with the day or the month; give --dates day-first or --dates month-first"
                )
            }
            order => Ok(order),
        }
    }
}

fn values<'a>(cells: &Cells<'a>) -> Vec<&'a str> {
    cells.iter().map(|&(_, cell)| cell).filter(|cell| !is_missing(cell)).collect()
}

/// Where commas part the cells, "1,2" is more likely a list.
fn has_decimal_commas(values: &[&str], separator: u8) -> bool {
    separator != b',' && values.iter().any(|value| value.contains(','))
}

fn possible_orders(values: &[&str]) -> Vec<DateOrder> {
    let fits = |&order: &DateOrder| {
        values.iter().all(|value| date::parse(value, Some(order)).is_some() || Class::of_cell(value) != Class::Date)
    };
    date::ORDERS.into_iter().filter(fits).collect()
}

/// The one value that all the items have.
fn only<T: PartialEq>(mut items: Vec<T>) -> Option<T> {
    items.dedup();
    items.pop().filter(|_| items.is_empty())
}
