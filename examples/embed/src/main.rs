//! Calls a C# guest, serves it a host function, and stops its runaway loop.

#![forbid(unsafe_code)]
#![allow(clippy::result_large_err)]

use runtime_core::{Error, HostPlatform, Options, Runtime, Text};
use std::{thread, time::Duration};

static GUEST: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/guest.img"));

runtime_core::plain! {
    #[derive(Debug)]
    struct Summary {
        count: i32,
        mean: f64,
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let readings = [18.5, 19.0, 21.0];
    let platform = HostPlatform::default();
    let mut options = Options::default();
    options.set("gc.heap_limit=16m")?;

    Runtime::scope(&platform, options, GUEST, |runtime| {
        runtime.define("board", "read_celsius", |sensor: i32| {
            readings.get(sensor as usize).copied().ok_or(format!("there is no sensor {sensor}"))
        })?;
        call_guest(runtime)
    })?;
    Ok(())
}

fn call_guest(runtime: &Runtime) -> Result<(), Error> {
    let context = runtime.attach()?;
    let survey = context.function::<&[u8], Summary>("Thermostat::Survey")?;
    let advise = context.function::<(&str, f64), Text>("Thermostat::Advise")?;
    let summary = survey.call(&context, &[0, 1, 2])?;
    println!("{} sensors. {}", summary.count, advise.call(&context, ("Kitchen", summary.mean))?);

    // The host's error is an exception to the guest, which does not catch it.
    let error = survey.call(&context, &[7]).unwrap_err();
    println!("The survey failed: {}", error.message());

    let run_away = context.function::<(), ()>("Thermostat::RunAway")?;
    let outcome = thread::scope(|scope| {
        scope.spawn(|| {
            thread::sleep(Duration::from_millis(100));
            runtime.terminate();
        });
        run_away.call(&context, ())
    });
    println!("The loop was stopped: {}", outcome.unwrap_err());
    Ok(())
}
