//! Records that lack a similarity field, which is allowed but may be a mistake.

use pivotry::{Document, Error, Writer};

use crate::output;

pub struct Gaps<'a> {
    fields: &'a [String],
    /// For each field, how many records had no object in it, and where the first was.
    found: Vec<Option<(u64, String)>>,
}

impl<'a> Gaps<'a> {
    pub fn new(fields: &'a [String]) -> Self {
        Self { fields, found: vec![None; fields.len()] }
    }

    /// Writes a document, and notes its gaps if it is taken. An update has none.
    pub fn write(
        &mut self,
        writer: &mut Writer,
        document: Document,
        is_update: bool,
        place: impl Fn() -> String,
    ) -> Result<(), Error> {
        if is_update {
            return writer.update(document).map(drop);
        }
        let gaps = Vec::from_iter(
            (0..self.fields.len()).filter(|&slot| document.objects(&self.fields[slot]).next().is_none()),
        );
        writer.upsert(document)?;
        gaps.into_iter().for_each(|slot| self.found[slot].get_or_insert_with(|| (0, place())).0 += 1);
        Ok(())
    }

    pub fn warn(self, records: u64) {
        for (field, gaps) in self.fields.iter().zip(self.found) {
            let warning = match gaps {
                None => continue,
                Some((count, _)) if count == records => {
                    format!("none of these records has a value in the field {field:?}")
                }
                Some((count, first)) => {
                    format!("the field {field:?} has no value in {count} of {records} records; the first is {first}")
                }
            };
            output::report("warning", &warning);
        }
    }
}
