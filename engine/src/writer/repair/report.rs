use std::fmt;

use serde::Serialize;

use crate::{Damage, Key};

/// What a repair found and did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Repair {
    /// The damaged files that the index no longer has, since their segments were rebuilt.
    pub rebuilt: Vec<Damage>,
    /// Those that it still has, since replacing them means accepting the losses.
    pub remaining: Vec<Damage>,
    /// What cannot be rebuilt. If no damage remains, it has been given up.
    pub losses: Vec<Loss>,
}

/// Something that one damaged file has cost some live documents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Loss {
    /// The file's name.
    pub file: String,
    /// What they have lost.
    #[serde(flatten)]
    pub lost: Lost,
    /// Their keys, rising.
    pub keys: Vec<Key>,
}

/// What the documents of a [`Loss`] have lost. All else of them is kept.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "lost", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Lost {
    /// One or more of their objects in a similarity field.
    Objects {
        /// Its name.
        field: String,
    },
    /// The order of their several objects in a similarity field.
    Order {
        /// Its name.
        field: String,
    },
    /// All their ordinary fields, if they had any.
    Fields,
    /// Their keys, so they are dropped and cannot be named.
    Documents {
        /// How many they are.
        count: usize,
    },
    /// Both copies of the record of which of them were deleted or replaced. Accepting this makes all of them live.
    Deletes {
        /// How many were.
        count: usize,
    },
    /// Their claim to their keys: each has two documents, and the one that seems older is dropped.
    Duplicates,
}

impl fmt::Display for Loss {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let documents = |count| format!("{count} document{}", if count == 1 { "" } else { "s" });
        let named = documents(self.keys.len());
        write!(formatter, "{} has lost ", self.file)?;
        match &self.lost {
            Lost::Objects { field } => write!(formatter, "objects of {named} in field {field:?}"),
            Lost::Order { field } => write!(formatter, "the order of the objects of {named} in field {field:?}"),
            Lost::Fields => write!(formatter, "the ordinary fields of {named}"),
            Lost::Documents { count } => write!(formatter, "{}, keys included", documents(*count)),
            Lost::Deletes { count } => write!(formatter, "the record of {count} deleted among {named}"),
            Lost::Duplicates => write!(formatter, "the record of which version is current for {named}"),
        }
    }
}
