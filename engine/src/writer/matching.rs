use crate::search::Matcher;
use crate::{Filter, Result, Writer};

impl Writer {
    /// Deletes every document that matches, committed or not, and returns their number. Later upserts are not affected.
    ///
    /// A filter that is refused deletes nothing, and the writer stays usable.
    pub fn delete_matching(&mut self, filter: &Filter) -> Result<usize> {
        let matcher = Matcher::new(filter, self.schema(), &self.encoder.fields)?;
        self.delete_where(|segment| matcher.matches(segment))
    }
}
