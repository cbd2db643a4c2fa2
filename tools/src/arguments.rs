//! Kinds of argument that several commands share.

use std::fmt::{self, Display};
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use pivotry::Filter;
use rayon::ThreadPoolBuilder;
use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// A call that is wrong whatever the index holds, in a way that the argument parser cannot see.
#[derive(Debug)]
pub struct WrongCall(pub String);

impl Display for WrongCall {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for WrongCall {}

/// An argument of the form `FIELD=VALUE`.
#[derive(Clone)]
pub struct ForField<T> {
    /// Its name.
    pub field: String,
    /// What is given for it.
    pub value: T,
}

impl<T: FromStr<Err: Display>> FromStr for ForField<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text, false)
    }
}

impl<T: FromStr<Err: Display>> ForField<T> {
    pub(crate) fn parse(text: &str, may_be_empty: bool) -> Result<Self, String> {
        match text.split_once('=') {
            Some((field, value)) if !field.is_empty() && (may_be_empty || !value.is_empty()) => {
                Ok(Self { field: field.to_owned(), value: value.parse().map_err(|error| format!("{error}"))? })
            }
            _ => Err("expected a field's name, then =, then a value".to_owned()),
        }
    }
}

/// Refuses a repeatable `flag` that names one field twice.
pub fn require_distinct_fields<T>(flag: &str, arguments: &[ForField<T>]) -> Result<(), WrongCall> {
    for (seen, argument) in arguments.iter().enumerate() {
        if arguments[..seen].iter().any(|earlier| earlier.field == argument.field) {
            return Err(WrongCall(format!("{flag} names the field {:?} twice", argument.field)));
        }
    }
    Ok(())
}

/// The value of `--filter`, which may start with a hyphen. With two, it is the next flag after an empty variable.
pub fn parse_filter(text: &str) -> Result<Filter> {
    ensure!(!text.starts_with("--"), "expected a filter, and found a flag");
    Ok(Filter::parse(text)?)
}

#[derive(Default, clap::Args)]
pub struct Threads {
    /// How many threads to use [default: one a core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl Threads {
    /// Sizes the pool in which the engine builds indexes.
    pub fn start(&self) -> Result<()> {
        self.start_with(ThreadPoolBuilder::new())
    }

    /// The same with this thread as one of the pool, so that short batches need no hand-over. It must never wait for
    /// work that another thread gives to the pool, as a merge does.
    pub fn join(&self) -> Result<()> {
        self.start_with(ThreadPoolBuilder::new().use_current_thread())
    }

    fn start_with(&self, pool: ThreadPoolBuilder) -> Result<()> {
        if crate::output::host::is_hosted() {
            return Ok(());
        }
        pool.num_threads(self.threads.map_or(0, usize::from)).build_global().context("cannot start the threads")
    }
}

/// Reads an object's members in their order.
pub fn by_field<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<ForField<T>>, D::Error> {
    struct Members<T>(Vec<ForField<T>>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Members<T> {
        type Value = Vec<ForField<T>>;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("an object with a value under each name")
        }

        fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<Self::Value, A::Error> {
            while let Some((field, value)) = object.next_entry()? {
                self.0.push(ForField { field, value });
            }
            Ok(self.0)
        }
    }
    deserializer.deserialize_map(Members(Vec::new()))
}

/// Reads a list, and stops at item `MOST` + 1: parsed, a list of empty objects is far larger than its text.
pub fn at_most<'de, const MOST: usize, D: Deserializer<'de>, T: Deserialize<'de>>(list: D) -> Result<Vec<T>, D::Error> {
    struct Items<const MOST: usize, T>(Vec<T>);

    impl<'de, const MOST: usize, T: Deserialize<'de>> Visitor<'de> for Items<MOST, T> {
        type Value = Vec<T>;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("an array")
        }

        fn visit_seq<A: SeqAccess<'de>>(mut self, mut array: A) -> Result<Vec<T>, A::Error> {
            while let Some(item) = array.next_element()? {
                if self.0.len() == MOST {
                    return Err(de::Error::custom(format_args!("it takes at most {MOST} at once")));
                }
                self.0.push(item);
            }
            Ok(self.0)
        }
    }
    list.deserialize_seq(Items::<MOST, T>(Vec::new()))
}
