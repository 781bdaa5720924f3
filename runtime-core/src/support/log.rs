//! Logs, through defmt when that feature is on.

/// `log!(debug, "lowered {}", method)`: the arguments are `Display`.
macro_rules! log {
    ($level:ident, $format:literal $(, $argument:expr)* $(,)?) => {{
        #[cfg(feature = "defmt")]
        defmt::$level!($format $(, defmt::Display2Format(&$argument))*);
        #[cfg(not(feature = "defmt"))]
        let _ = ($(&$argument,)*);
    }};
}
