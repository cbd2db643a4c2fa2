//! A new index that is made from an export gets its schema and its keys, without being told where they are.

use anyhow::Result;
use pivotry::KeyKind;

use super::Add;
use crate::arguments::ForField;
use crate::commands::export::{RECORDS, SCHEMA, is_exported_schema};
use crate::input::has_extension;
use crate::output;
use crate::settings::Settings;

impl Add {
    /// Fills in what the flags leave unsaid from the files that `export` wrote beside the one to add, if there are any.
    pub(super) fn follow_export(&mut self, settings: &mut Settings) -> Result<()> {
        let [file] = &self.files[..] else { return Ok(()) };
        let (file, schema_file) = (file.clone(), file.with_extension(SCHEMA));
        let is_array = has_extension(&file, &["npy"]);
        if !self.settings.name_a_file() && self.key.is_none() && is_exported_schema(&schema_file) {
            let mut exported = Settings::read_file(&schema_file)?;
            exported.redeclare_as(settings);
            if settings.similar.is_empty() && !settings.all_compact {
                *settings = exported;
            } else if exported.key_type == Some(KeyKind::Automatic) && !is_array {
                *settings = Settings {
                    similar: std::mem::take(&mut settings.similar),
                    all_compact: settings.all_compact,
                    ..exported
                };
            } else {
                return Ok(());
            }
            output::report("note", &format!("following {}, which export wrote", schema_file.display()));
        }
        let records = file.with_extension(RECORDS);
        if let Some(field) =
            settings.array_field.clone().filter(|_| is_array && self.attach.is_empty() && records.exists())
        {
            output::report("note", &format!("taking the keys and the other fields from {}", records.display()));
            (self.files, self.attach) = (vec![records], vec![ForField { field, value: file }]);
        }
        Ok(())
    }
}
