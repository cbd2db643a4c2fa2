//! Files that are wrong although their checksums are right, as a faulty writer would leave them.

use pivotry_codecs::container::ContainerWriter;
use serde_json::Value;

use super::sample::{body, sections};

/// One of our own files with a section changed.
pub fn with_section(file: &[u8], section: &str, change: impl Fn(&mut [u32])) -> Option<Vec<u8>> {
    let mut out = ContainerWriter::new(Vec::new(), file[12..28].try_into().unwrap()).unwrap();
    for (name, place) in sections(file).0 {
        let mut numbers: Vec<u32> = bytemuck::pod_collect_to_vec(&file[place.clone()]);
        if name == section {
            change(&mut numbers);
        }
        out.add(&name, &bytemuck::cast_slice(&numbers)[..place.len()]).unwrap();
    }
    with_body(file, out.finish().unwrap())
}

/// A file with other bytes before tantivy's footer.
pub fn with_body(file: &[u8], bytes: Vec<u8>) -> Option<Vec<u8>> {
    let mut footer: Value = serde_json::from_slice(&file[body(file).len()..file.len() - 8]).unwrap();
    footer["crc"] = crc32fast::hash(&bytes).into();
    let footer = footer.to_string();
    Some([&bytes, footer.as_bytes(), &(footer.len() as u32).to_le_bytes(), &file[file.len() - 4..]].concat())
}

/// `meta.json` with its payload changed.
pub fn with_payload(file: &[u8], change: impl Fn(&mut Value)) -> Option<Vec<u8>> {
    let mut meta: Value = serde_json::from_slice(file).unwrap();
    let mut payload = serde_json::from_str(meta["payload"].as_str().unwrap()).unwrap();
    change(&mut payload);
    meta["payload"] = payload.to_string().into();
    meta.as_object_mut().unwrap().remove("checksum");
    let members = &meta.to_string()[1..];
    Some(format!("{{\n  \"checksum\": \"{:08x}\",{members}", crc32fast::hash(members.as_bytes())).into_bytes())
}
