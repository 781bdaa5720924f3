use super::*;

fn with_cores(count: usize) -> Scheduler<char> {
    let mut scheduler = Scheduler::new();
    (0..count).for_each(|core| assert!(scheduler.switch(core, Reason::Interrupt, 0).run.is_none()));
    scheduler
}

/// `k` is the kernel's, and a capital is inside a service.
impl Payload for char {
    fn role(&self) -> Role {
        match self {
            'k' => Role::Kernel,
            'A'..='Z' => Role::InService,
            _ => Role::Program,
        }
    }
}

impl Scheduler<char> {
    fn named(&mut self, name: char, priority: Priority) -> ThreadId {
        self.add(priority, 0, |_| Some(name)).unwrap()
    }

    fn next(&mut self, core: usize, reason: Reason, now: u64) -> Option<char> {
        self.switch(core, reason, now).run.copied()
    }
}

#[test]
fn each_new_thread_interrupts_another_idle_core() {
    let mut scheduler = with_cores(2);
    for (name, ipis) in [('a', 0b01), ('b', 0b10), ('c', 0)] {
        scheduler.named(name, Priority::Normal);
        assert_eq!(scheduler.take_ipis(), ipis);
    }
}

#[test]
fn higher_priorities_get_more_slices_and_none_starves() {
    let mut scheduler = with_cores(1);
    scheduler.named('l', Priority::Lowest);
    scheduler.named('n', Priority::Normal);
    scheduler.named('h', Priority::Highest);
    let runs: Vec<_> = (0..200).filter_map(|slice| scheduler.next(0, Reason::Interrupt, slice * SLICE_NS)).collect();
    let [low, normal, high] = ['l', 'n', 'h'].map(|name| runs.iter().filter(|&&run| run == name).count());
    assert!(low > 5 && normal > 2 * low && high > 2 * normal, "{low} {normal} {high}");
}

#[test]
fn a_waking_thread_takes_the_core_of_a_lower_one() {
    let mut scheduler = with_cores(1);
    let high = scheduler.named('h', Priority::Highest);
    scheduler.named('n', Priority::Normal);
    assert_eq!(scheduler.next(0, Reason::Interrupt, 0), Some('h'));
    assert_eq!(scheduler.next(0, Reason::Park { until: None }, 1), Some('n'));
    scheduler.unpark(high, 2);
    assert_eq!(scheduler.take_ipis(), 1);
    assert_eq!(scheduler.next(0, Reason::Interrupt, 3), Some('h'));
}

#[test]
fn an_early_unpark_cancels_one_park_and_a_sleeper_sets_the_alarm() {
    let mut scheduler = with_cores(1);
    let id = scheduler.named('a', Priority::Normal);
    scheduler.next(0, Reason::Interrupt, 0);
    scheduler.unpark(id, 0);
    assert_eq!(scheduler.next(0, Reason::Park { until: Some(50) }, 1), Some('a'));
    let decision = scheduler.switch(0, Reason::Park { until: Some(50) }, 2);
    assert_eq!((decision.run, decision.alarm), (None, Some(50)));
    assert_eq!(scheduler.next(0, Reason::Interrupt, 49), None);
    assert_eq!(scheduler.next(0, Reason::Interrupt, 50), Some('a'));
}

#[test]
fn the_id_of_an_ended_thread_does_not_wake_its_successor() {
    let mut scheduler = with_cores(1);
    let ended = scheduler.named('a', Priority::Normal);
    scheduler.next(0, Reason::Interrupt, 0);
    assert_eq!(scheduler.switch(0, Reason::Exit, 0).exited, Some('a'));
    scheduler.named('b', Priority::Normal);
    scheduler.next(0, Reason::Interrupt, 0);
    scheduler.unpark(ended, 0);
    assert_eq!(scheduler.next(0, Reason::Park { until: None }, 0), None);
}

#[test]
fn stopping_waits_for_running_threads() {
    let mut scheduler = with_cores(2);
    ['k', 'a', 'b'].into_iter().for_each(|name| _ = scheduler.named(name, Priority::Normal));
    assert_eq!([0, 1].map(|core| scheduler.next(core, Reason::Interrupt, 0)), [Some('k'), Some('a')]);
    assert!(!scheduler.stop_program(0));
    assert_eq!(scheduler.take_ipis(), 0b10);
    assert_eq!(scheduler.next(1, Reason::Interrupt, 1), None);
    assert!(scheduler.stop_program(0));
    assert_eq!(scheduler.stopped().collect::<Vec<_>>(), [(&'a', false), (&'b', false)]);
}

#[test]
fn a_thread_in_a_service_is_woken_and_stops_once_it_has_left() {
    let mut scheduler = with_cores(1);
    let thread = scheduler.named('A', Priority::Normal);
    assert_eq!(scheduler.next(0, Reason::Interrupt, 0), Some('A'));
    assert_eq!(scheduler.next(0, Reason::Park { until: None }, 0), None);
    assert!(!scheduler.stop_program(0));
    assert_eq!([0, 1].map(|now| scheduler.next(0, Reason::Interrupt, now)), [Some('A'); 2]);
    let slot = scheduler.slot_of(thread).unwrap();
    scheduler.thread(slot).payload = 'a';
    assert_eq!(scheduler.next(0, Reason::Yield, 2), None);
    assert!(scheduler.stop_program(2));
    assert_eq!(scheduler.stopped().collect::<Vec<_>>(), [(&'a', true)]);
}

#[test]
fn nothing_waits_for_a_service_in_which_a_thread_has_died() {
    let mut scheduler = with_cores(1);
    ['A', 'B'].into_iter().for_each(|name| _ = scheduler.named(name, Priority::Normal));
    assert_eq!(scheduler.next(0, Reason::Interrupt, 0), Some('A'));
    assert_eq!(scheduler.next(0, Reason::Stop, 0), Some('B'));
    assert_eq!(scheduler.next(0, Reason::Park { until: None }, 0), None);
    assert!(scheduler.stop_program(0));
}

#[test]
fn cpu_time_counts_each_busy_core_and_no_idle_one() {
    let mut scheduler = with_cores(2);
    scheduler.named('a', Priority::Normal);
    scheduler.named('b', Priority::Normal);
    scheduler.next(0, Reason::Interrupt, 100);
    scheduler.next(1, Reason::Interrupt, 150);
    assert_eq!(scheduler.cpu_time(200), 100 + 50);
    scheduler.next(0, Reason::Park { until: None }, 300);
    assert_eq!(scheduler.cpu_time(1000), 200 + 850);
}
