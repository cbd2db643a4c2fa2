/// Stored bytes that cannot be what a writer wrote. Boxed, to keep results small on hot paths.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} is damaged: {}", self.0.0, self.0.1)]
pub struct Damage(Box<(String, String)>);

impl Damage {
    /// Blames `file`, with a phrase that says what is wrong with it.
    #[cold]
    pub fn new(file: &str, cause: impl ToString) -> Self {
        Self(Box::new((file.to_owned(), cause.to_string())))
    }

    /// The name of the damaged file.
    pub fn file(&self) -> &str {
        &self.0.0
    }

    /// What is wrong with it.
    pub fn cause(&self) -> &str {
        &self.0.1
    }
}

impl From<Damage> for std::io::Error {
    fn from(damage: Damage) -> Self {
        Self::new(std::io::ErrorKind::InvalidData, damage)
    }
}
