//! What follows a run of the program.

use cilica_wire::{CrashCause, KernelOptions, OnExit, Restart};

/// In seconds, as are the other times here. A run that lasts as long starts the delays afresh.
pub const LONGEST_DELAY: u64 = 300;
/// A reset may lose the count of failures, so even the first leaves time for `deploy` to attach.
pub const SHORTEST_DELAY_OF_RESET: u64 = 10;

/// How a run ended.
#[derive(Clone, Copy, Default)]
pub struct Ending {
    /// `None` for status 0.
    pub cause: Option<CrashCause>,
    pub is_rolled_back: bool,
    /// Only a reset makes the kernel's services usable again.
    pub are_services_lost: bool,
    /// How many short runs there have been in a row, with this one.
    pub short_runs: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// Do at once what `kernel.on_exit` says.
    Exit,
    Restart {
        delay: u64,
    },
    Reset {
        delay: u64,
    },
}

pub fn next(options: &KernelOptions, ending: Ending) -> Next {
    let delay = (1 << ending.short_runs.saturating_sub(1).min(16)).min(LONGEST_DELAY);
    let reset = Next::Reset { delay: delay.max(SHORTEST_DELAY_OF_RESET) };
    let goes_on = match (options.on_exit, ending.cause) {
        (OnExit::Semihosting, _) => false,
        _ if ending.is_rolled_back => true,
        (OnExit::Halt, _) | (OnExit::Reset, None) | (OnExit::Wait, Some(CrashCause::STOPPED)) => false,
        (OnExit::Reset, Some(_)) => return reset,
        (OnExit::Wait, Some(CrashCause::WATCHDOG)) => true,
        (OnExit::Wait, Some(_)) => options.restart != Restart::Never,
        (OnExit::Wait, None) => options.restart == Restart::Always,
    };
    match goes_on {
        true if ending.are_services_lost => reset,
        true => Next::Restart { delay },
        false => Next::Exit,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CRASH: Ending =
        Ending { cause: Some(CrashCause::FATAL), is_rolled_back: false, are_services_lost: false, short_runs: 1 };
    const SUCCESS: Ending = Ending { cause: None, ..CRASH };
    const SOON: Next = Next::Restart { delay: 1 };

    fn after(words: &str, ending: Ending) -> Next {
        let mut options = KernelOptions::default();
        words.split_whitespace().for_each(|word| options.set(word).unwrap());
        next(&options, ending)
    }

    #[test]
    fn the_delay_doubles_up_to_five_minutes() {
        for (short_runs, delay) in [(1, 1), (2, 2), (3, 4), (9, 256), (10, 300), (u32::MAX, 300)] {
            assert_eq!(after("kernel.restart=on_failure", Ending { short_runs, ..CRASH }), Next::Restart { delay });
        }
    }

    #[test]
    fn the_options_of_release_0_1_keep_their_meaning() {
        for words in ["", "kernel.on_exit=halt kernel.restart=always", "kernel.on_exit=semihosting"] {
            assert_eq!([after(words, CRASH), after(words, SUCCESS)], [Next::Exit; 2]);
        }
        assert_eq!(after("kernel.on_exit=reset", SUCCESS), Next::Exit);
    }

    #[test]
    fn a_reset_after_a_failure_waits() {
        assert_eq!(after("kernel.on_exit=reset", CRASH), Next::Reset { delay: 10 });
        assert_eq!(after("kernel.on_exit=reset", Ending { short_runs: 6, ..CRASH }), Next::Reset { delay: 32 });
        let lost = Ending { are_services_lost: true, ..CRASH };
        assert_eq!(after("kernel.restart=on_failure", lost), Next::Reset { delay: 10 });
    }

    #[test]
    fn each_ending_has_its_rule() {
        let caused = |cause| Ending { cause: Some(cause), ..CRASH };
        assert_eq!(after("kernel.restart=on_failure", SUCCESS), Next::Exit);
        assert_eq!(after("kernel.restart=always", SUCCESS), SOON);
        assert_eq!(after("kernel.restart=always", caused(CrashCause::STOPPED)), Next::Exit);
        assert_eq!(after("", caused(CrashCause::WATCHDOG)), SOON);
        assert_eq!(after("kernel.on_exit=halt", Ending { is_rolled_back: true, ..CRASH }), SOON);
    }
}
