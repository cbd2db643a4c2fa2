use std::hash::{Hash, Hasher};

use sha2::{Digest, Sha256};

/// Stands for a value of any size, such as a filter. No one can find two values that share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fingerprint(u128, u128);

impl Fingerprint {
    /// Values that differ must give `Hash` different bytes, as derived implementations do.
    pub fn of(value: &impl Hash) -> Self {
        let mut digester = Digester(Sha256::new());
        value.hash(&mut digester);
        let [low, high] = bytemuck::cast(<[u8; 32]>::from(digester.0.finalize()));
        Self(low, high)
    }
}

struct Digester(Sha256);

impl Hasher for Digester {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        bytemuck::pod_read_unaligned(&self.0.clone().finalize()[..8])
    }
}
