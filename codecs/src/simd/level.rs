use std::fmt;
use std::sync::LazyLock;

/// The instruction set that kernels run on.
#[derive(Clone, Copy)]
pub struct Level(pub(crate) Token);

#[derive(Clone, Copy)]
pub(crate) enum Token {
    Scalar(super::scalar::Scalar),
    #[cfg(target_arch = "x86_64")]
    Avx2(super::avx2::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(super::avx512::Avx512),
    #[cfg(target_arch = "aarch64")]
    Neon(super::neon::Neon),
}

const SCALAR: Level = Level(Token::Scalar(super::scalar::Scalar));

static CHOSEN: LazyLock<Level> = LazyLock::new(|| Level::choose(&std::env::var("PIVOTRY_SIMD").unwrap_or_default()));

impl Level {
    /// The processor's best level, or the lower one that the variable `PIVOTRY_SIMD` names.
    #[inline]
    pub fn current() -> Self {
        #[cfg(test)]
        if let Some(forced) = FORCED.get() {
            return forced;
        }
        *CHOSEN
    }

    /// One of `scalar`, `avx2`, `avx512` and `neon`.
    pub fn name(self) -> &'static str {
        match self.0 {
            Token::Scalar(_) => "scalar",
            #[cfg(target_arch = "x86_64")]
            Token::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Token::Avx512(_) => "avx512",
            #[cfg(target_arch = "aarch64")]
            Token::Neon(_) => "neon",
        }
    }

    pub(super) fn choose(name: &str) -> Self {
        let named = Self::available().find(|level| level.name().eq_ignore_ascii_case(name));
        named.or_else(|| Self::available().last()).unwrap_or(SCALAR)
    }

    /// From the lowest to the highest.
    pub(super) fn available() -> impl Iterator<Item = Self> {
        let tokens = [
            Some(SCALAR.0),
            #[cfg(target_arch = "x86_64")]
            super::avx2::Avx2::detect().map(Token::Avx2),
            #[cfg(target_arch = "x86_64")]
            super::avx512::Avx512::detect().map(Token::Avx512),
            #[cfg(target_arch = "aarch64")]
            super::neon::Neon::detect().map(Token::Neon),
        ];
        tokens.into_iter().flatten().map(Self)
    }
}

impl fmt::Display for Level {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

#[cfg(test)]
thread_local!(static FORCED: std::cell::Cell<Option<Level>> = const { std::cell::Cell::new(None) });

/// Runs `test` at every level of this processor, the scalar one first.
#[cfg(test)]
pub(crate) fn at_each_level<R>(mut test: impl FnMut() -> R) -> Vec<R> {
    let results = Level::available().map(|level| {
        println!("at level {level}");
        FORCED.set(Some(level));
        test()
    });
    results.collect()
}
