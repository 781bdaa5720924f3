//! Options and counters, by their names alone.

use cilica_base::OptionError;

/// Settings for one runtime, its limits among them. They are the texts that `-X` takes.
///
/// ```
/// let mut options = runtime_core::Options::default();
/// options.set("gc.heap_limit=8m")?;
/// # Ok::<(), runtime_core::OptionError>(())
/// ```
#[derive(Clone, Default)]
pub struct Options(pub(super) cilica_base::Options);

impl Options {
    /// Each option's key, the values that it takes, and its meaning.
    pub const DESCRIPTIONS: &[(&str, &str, &str)] = cilica_base::Options::DESCRIPTIONS;

    /// Applies one `KEY=VALUE` text.
    pub fn set<'t>(&mut self, text: &'t str) -> Result<(), OptionError<'t>> {
        self.0.set(text)
    }
}

/// What a runtime has done so far. Reading them takes no lock.
#[repr(transparent)]
pub struct Counters(cilica_base::Counters);

impl Counters {
    /// Each counter's name and meaning.
    pub const DESCRIPTIONS: &[(&str, &str)] = cilica_base::Counters::DESCRIPTIONS;

    pub(super) fn of(counters: &cilica_base::Counters) -> &Self {
        // SAFETY: the two have one layout.
        unsafe { &*core::ptr::from_ref(counters).cast() }
    }

    /// Each counter's name and value.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        self.0.iter()
    }

    /// The value of one, such as `jit.methods`.
    pub fn get(&self, name: &str) -> Option<u64> {
        self.iter().find_map(|(other, value)| (other == name).then_some(value))
    }
}
