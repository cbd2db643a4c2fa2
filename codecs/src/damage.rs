use serde::Serialize;

/// Stored bytes that cannot be what a writer wrote. Boxed, to keep results small on hot paths.
///
/// In JSON it is `{"file", "cause"}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{} is damaged: {}", self.0.file, self.0.cause)]
pub struct Damage(Box<Blame>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
struct Blame {
    file: String,
    cause: String,
}

impl Damage {
    /// Blames `file`, with a phrase that says what is wrong with it.
    #[cold]
    pub fn new(file: &str, cause: impl ToString) -> Self {
        Self(Box::new(Blame { file: file.to_owned(), cause: cause.to_string() }))
    }

    /// The name of the damaged file.
    pub fn file(&self) -> &str {
        &self.0.file
    }

    /// What is wrong with it.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }
}

impl From<Damage> for std::io::Error {
    fn from(damage: Damage) -> Self {
        Self::new(std::io::ErrorKind::InvalidData, damage)
    }
}
