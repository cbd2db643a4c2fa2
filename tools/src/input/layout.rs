//! Which of a table's columns hold the key, the objects and the ordinary fields.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Context, Result, bail, ensure};
use pivotry::KeyKind;

use super::{Wanted, takes_numbers};

const MOST_DESCRIBED: usize = 40;

/// Where a similarity field's objects are.
#[derive(Clone)]
pub enum Place {
    Column(usize),
    /// A vector with a number in each of these columns.
    Spread(Vec<usize>),
}

impl Place {
    pub fn columns(&self) -> &[usize] {
        match self {
            Self::Column(column) => std::slice::from_ref(column),
            Self::Spread(columns) => columns,
        }
    }
}

pub struct Layout {
    /// Each column's field.
    pub names: Vec<String>,
    /// For each field that is wanted, if the table has it.
    pub objects: Vec<Option<Place>>,
    /// The other columns, with the key's among them.
    pub ordinary: Vec<usize>,
    pub key: Option<usize>,
}

impl Layout {
    /// Takes a column for the field that it spells differently, and a series of numbered ones for a vector.
    pub fn new(header: &[String], wanted: &Wanted, holds_numbers: impl Fn(usize) -> bool) -> Result<Self> {
        let known = wanted.known.as_ref().map(|known| known.names()).unwrap_or_default();
        let names = respelt(header, wanted.names().chain(known.iter().map(String::as_str)).collect());
        let series = series(&names, holds_numbers);
        let mut objects = Vec::new();
        for (field, kind) in &wanted.named {
            let listed = wanted.reading.columns.iter().find(|listed| listed.field == *field);
            objects.push(match (listed, names.iter().position(|name| name == field)) {
                (Some(listed), _) => {
                    ensure!(takes_numbers(*kind), "--columns is for vectors, and the field {field:?} has none");
                    let columns = listed_columns(&listed.value, header);
                    Some(Place::Spread(columns.with_context(|| format!("--columns {field}={}", listed.value))?))
                }
                (None, Some(column)) => Some(Place::Column(column)),
                (None, None) => series.get(&plain(field)).filter(|_| takes_numbers(*kind)).cloned().map(Place::Spread),
            });
        }
        // One series of another name can only be meant for the one field that is open, if it fits.
        if let Some(slot) = wanted.bare_slot.filter(|&slot| objects[slot].is_none())
            && let ((field, kind), [(stem, only)]) = (&wanted.named[slot], &Vec::from_iter(series)[..])
            && takes_numbers(*kind)
            && (stem.is_empty() || wanted.known.as_ref().is_none_or(|known| known.width(field) == Some(only.len())))
            && HashSet::<_>::from_iter(&known).is_disjoint(&only.iter().map(|&column| &names[column]).collect())
        {
            objects[slot] = Some(Place::Spread(only.clone()));
        }
        Self::around(objects, names, wanted)
    }

    /// Takes each column for the field of its name.
    pub fn exact(names: Vec<String>, wanted: &Wanted) -> Result<Self> {
        let place = |field: &String| names.iter().position(|name| name == field).map(Place::Column);
        Self::around(wanted.named.iter().map(|(field, _)| place(field)).collect(), names, wanted)
    }

    fn around(objects: Vec<Option<Place>>, names: Vec<String>, wanted: &Wanted) -> Result<Self> {
        let mut seen = HashSet::new();
        if let Some(twice) = names.iter().find(|&name| !seen.insert(name)) {
            bail!("two columns are called {twice:?}; rename one");
        }
        let key = wanted.key.as_ref().and_then(|key| names.iter().position(|name| *name == key.name));
        if let (None, Some(missing)) = (key, wanted.key.as_ref().filter(|key| key.kind != Some(KeyKind::Automatic))) {
            bail!("the key field {:?} is missing; the columns are {}", missing.name, listed(&names));
        }
        let taken: HashSet<_> = objects.iter().flatten().flat_map(Place::columns).copied().collect();
        let ordinary = (0..names.len()).filter(|&column| !taken.contains(&column) || key == Some(column)).collect();
        Ok(Self { names, objects, ordinary, key })
    }

    /// Each field with its type, which `type_of` gives for an ordinary column.
    pub fn describe(&self, wanted: &Wanted, type_of: impl Fn(usize) -> Option<String>) -> String {
        let ordinary = self.ordinary.iter().filter_map(|&column| {
            let role = if self.key == Some(column) { " key" } else { "" };
            Some((column, format!("{} ({}{role})", self.names[column], type_of(column)?)))
        });
        let objects = wanted.named.iter().zip(&self.objects).filter_map(|((field, kind), place)| {
            Some(match *place.as_ref()?.columns() {
                [first, .., last] => {
                    (first, format!("{field} ({kind} from {} to {})", self.names[first], self.names[last]))
                }
                ref columns => (*columns.first()?, format!("{field} ({kind})")),
            })
        });
        let mut fields = Vec::from_iter(ordinary.chain(objects));
        fields.sort();
        abridged(fields.into_iter().map(|(_, field)| field).collect())
    }
}

/// A name without what people vary: case, and the marks between words.
pub fn plain(name: &str) -> String {
    name.to_lowercase().replace([' ', '_', '-'], "")
}

/// Gives each column the name of the field that it spells differently, unless another column has a claim to it.
fn respelt(header: &[String], fields: Vec<&str>) -> Vec<String> {
    let (mut names, claimed) = (header.to_vec(), HashSet::<&str>::from_iter(fields.iter().copied()));
    let mut alike: HashMap<_, Vec<_>> = HashMap::new();
    header.iter().enumerate().for_each(|(column, name)| alike.entry(plain(name)).or_default().push(column));
    for field in fields {
        if let Some(&[only]) = alike.get(&plain(field)).map(Vec::as_slice)
            && !claimed.contains(names[only].as_str())
        {
            names[only] = field.to_owned();
        }
    }
    names
}

/// Columns of numbers whose names count up from 0 or 1, such as `v_0, v_1` or `v[1], v[2]`, by their plain stem.
fn series(names: &[String], holds_numbers: impl Fn(usize) -> bool) -> BTreeMap<String, Vec<usize>> {
    let mut numbered: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (column, name) in names.iter().enumerate() {
        let name = name.trim_end_matches(']');
        let stem = name.trim_end_matches(|digit: char| digit.is_ascii_digit());
        if let Ok(number) = name[stem.len()..].parse::<usize>() {
            numbered.entry(plain(stem.trim_end_matches(['.', '[']))).or_default().push((number, column));
        }
    }
    let whole = numbered.into_iter().filter_map(|(stem, mut members)| {
        members.sort_unstable();
        let counts_up = members[0].0 <= 1 && members.array_windows().all(|[one, next]| next.0 - one.0 == 1);
        let columns = Vec::from_iter(members.into_iter().map(|(_, column)| column));
        (counts_up && columns.len() > 1 && columns.iter().all(|&column| holds_numbers(column)))
            .then_some((stem, columns))
    });
    whole.collect()
}

fn listed_columns(list: &str, header: &[String]) -> Result<Vec<usize>> {
    let find = |name: &str| {
        let exact = header.iter().position(|known| known == name);
        let found = exact.or_else(|| header.iter().position(|known| plain(known) == plain(name)));
        found.with_context(|| format!("there is no column {name:?}; the columns are {}", listed(header)))
    };
    let mut columns = Vec::new();
    for item in list.split(',') {
        let (first, last) = item.split_once("..").unwrap_or((item, item));
        let range = find(first)?..=find(last)?;
        ensure!(!range.is_empty(), "the column {last:?} comes before {first:?}");
        columns.extend(range);
    }
    Ok(columns)
}

fn listed(names: &[String]) -> String {
    abridged(names.iter().map(|name| format!("{name:?}")).collect())
}

fn abridged(mut items: Vec<String>) -> String {
    if items.len() > MOST_DESCRIBED {
        let more = items.split_off(MOST_DESCRIBED).len();
        items.push(format!("and {more} more"));
    }
    items.join(", ")
}
