//! Sorts the words of the command line between the kernel and the runtime.

use alloc::{format, string::String, string::ToString, vec::Vec};
use cilica_wire::KernelOptions;
use cilica_wire::command_line::{CommandLine, VARIABLE};
use runtime_core::{OptionError, Options};

#[derive(Clone, Default)]
pub struct Settings {
    pub kernel: KernelOptions,
    pub network: cilica_network::Settings,
    pub runtime: Options,
    pub arguments: Vec<String>,
    /// Each is `NAME=VALUE`.
    pub variables: Vec<String>,
    /// The first thing wrong. The other words still apply, so that the error reaches the host that asked.
    pub error: Option<String>,
}

impl Settings {
    pub fn read(text: &[u8]) -> Self {
        let mut settings = Self::default();
        match CommandLine::parse(text) {
            Ok(line) => {
                for option in &line.options {
                    let error = settings.apply(option).err();
                    settings.error = settings.error.or(error);
                }
                settings.arguments = line.arguments;
            }
            Err(error) => settings.error = Some(error.to_string()),
        }
        settings
    }

    fn apply(&mut self, option: &str) -> Result<(), String> {
        if let Some(variable) = option.strip_prefix(VARIABLE) {
            let is_whole = variable.split_once('=').is_some_and(|(name, _)| !name.is_empty());
            return is_whole
                .then(|| self.variables.push(variable.into()))
                .ok_or(format!("`{option}` is not `env.NAME=VALUE`"));
        }
        if KernelOptions::claims(option) {
            return self.kernel.set(option);
        }
        if cilica_network::Settings::claims(option) {
            return self.network.set(option);
        }
        match self.runtime.set(option) {
            Err(OptionError::UnknownKey { key } | OptionError::NoValue { text: key }) if is_foreign(key) => Ok(()),
            result => result.map_err(|error| error.to_string()),
        }
    }
}

/// A Pi's firmware adds options for Linux. Only a key in one of the runtime's own groups can be a misspelling.
fn is_foreign(key: &str) -> bool {
    let group = |key| str::split(key, '.').next();
    Options::DESCRIPTIONS.iter().all(|&(known, ..)| group(known) != group(key))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_firmware_s_options_are_ignored() {
        let settings = Settings::read(b"coherent_pool=1M 8250.nr_uarts=1 rootwait gc.stress=true kernel.cores=2 -- x");
        assert_eq!(settings.error, None);
        assert_eq!((settings.kernel.cores, settings.arguments), (Some(2), ["x".into()].into()));
    }

    #[test]
    fn a_misspelt_option_is_refused_and_the_rest_apply() {
        let settings = Settings::read(b"gc.strss=true mode=fast kernel.framed=true");
        assert_eq!(settings.error.as_deref(), Some("unknown option `gc.strss`"));
        assert!(settings.kernel.framed);
    }
}
