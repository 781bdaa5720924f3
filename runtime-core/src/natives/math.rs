//! The elementary functions.

macro_rules! functions {
    ($($name:literal => $function:ident($($parameter:ident),*),)*) => {
        natives! { $($name => leaf $function($($parameter),*),)* }

        $(extern "C" fn $function($($parameter: f64),*) -> f64 {
            libm::$function($($parameter),*)
        })*
    };
}

functions! {
    "Acos" => acos(x),
    "Acosh" => acosh(x),
    "Asin" => asin(x),
    "Asinh" => asinh(x),
    "Atan" => atan(x),
    "Atanh" => atanh(x),
    "Cbrt" => cbrt(x),
    "Cos" => cos(x),
    "Cosh" => cosh(x),
    "Exp" => exp(x),
    "Log" => log(x),
    "Log2" => log2(x),
    "Log10" => log10(x),
    "Sin" => sin(x),
    "Sinh" => sinh(x),
    "Tan" => tan(x),
    "Tanh" => tanh(x),
    "Atan2" => atan2(y, x),
    "Pow" => pow(x, y),
}
