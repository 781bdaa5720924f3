//! The elementary functions, chosen to print what .NET prints over glibc.
//!
//! glibc rounds the common ones almost always correctly, and so does `fpmath`. The rest it takes from fdlibm, as `libm` does.
//! `fpmath` is slow, so tables answer first for the commonest functions, and decline zeros, infinities and other edges.

mod arithmetic;
mod circular;
mod exponential;
#[cfg(test)]
mod tests;
mod wide;

macro_rules! functions {
    ($($name:ident => $library:ident::$function:ident($($parameter:ident),*) $(unless $quick:expr)?,)*) => {
        natives! { $($name => leaf $function($($parameter),*),)* }

        $(extern "C" fn $function($($parameter: f64),*) -> f64 {
            $(if let Some(result) = $quick {
                return result;
            })?
            $library::$function($($parameter),*)
        })*
    };
}

functions! {
    Sin => fpmath::sin(x) unless circular::sin(x),
    Cos => fpmath::cos(x) unless circular::cos(x),
    Tan => fpmath::tan(x),
    Asin => fpmath::asin(x),
    Acos => fpmath::acos(x),
    Atan => fpmath::atan(x) unless circular::atan(x),
    Atan2 => fpmath::atan2(y, x) unless circular::atan2(y, x),
    Exp => fpmath::exp(x) unless exponential::exp(x),
    Log => fpmath::ln(x) unless exponential::ln(x),
    Log2 => fpmath::log2(x),
    Pow => fpmath::pow(x, y) unless exponential::pow(x, y),
    Sinh => libm::sinh(x),
    Cosh => libm::cosh(x),
    Tanh => libm::tanh(x),
    Asinh => libm::asinh(x),
    Acosh => libm::acosh(x),
    Atanh => libm::atanh(x),
    Log10 => libm::log10(x),
    Cbrt => libm::cbrt(x),
}
