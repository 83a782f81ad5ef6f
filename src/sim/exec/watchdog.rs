//! Ends the process, with the cause, when a launch can neither go on nor be stopped.
//!
//! The simulator regains control only when a kernel calls it. A kernel may instead loop on a value from a race, or
//! block on a lock of the host's that a suspended GPU thread holds. Its frames cannot be unwound from outside.

use core::fmt;
use core::ops::Deref;
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use core::time::Duration;
use std::io::Write;
use std::sync::{Arc, Mutex, Once};
use std::{thread, vec::Vec};

use super::os;
use crate::sim::check::Findings;
use crate::sim::lock;

const TICK: Duration = Duration::from_millis(500);
/// Ticks are counted, and not time, so that a debugger's pause is not taken for a hang.
const MOST_QUIET_TICKS: u32 = 10;

static WATCHED: Mutex<Vec<Watched>> = Mutex::new(Vec::new());

/// The message bypasses a test's captured output, which would be lost.
pub fn abort(message: fmt::Arguments<'_>) -> ! {
    _ = writeln!(std::io::stderr(), "{message}");
    std::process::abort()
}

/// One launch's signs of life.
pub struct Watch {
    findings: Option<Arc<Findings>>,
    has_suspended: AtomicBool,
    workers: Mutex<Vec<os::Thread>>,
}

/// Stops the watch as it drops.
pub struct Watching(Arc<Watch>);

/// A count, and for how many ticks it has stood.
#[derive(Default)]
struct Quiet(u64, u32);

impl Quiet {
    fn has_lasted(&mut self, count: Option<u64>) -> bool {
        *self = Self(count.unwrap_or(0), if count == Some(self.0) { self.1.saturating_add(1) } else { 0 });
        self.1 >= MOST_QUIET_TICKS
    }
}

struct Watched {
    watch: Arc<Watch>,
    activity: Quiet,
    blocked: Quiet,
}

impl Watch {
    pub fn begin(findings: Option<Arc<Findings>>) -> Watching {
        static STARTED: Once = Once::new();
        // Without the thread, launches still work.
        STARTED.call_once(|| _ = thread::Builder::new().name("threadgrid watchdog".into()).spawn(watch_all));
        let watch = Arc::new(Self { findings, has_suspended: false.into(), workers: Mutex::default() });
        lock(&WATCHED).push(Watched { watch: watch.clone(), activity: Quiet::default(), blocked: Quiet::default() });
        Watching(watch)
    }

    pub fn add_worker(&self) {
        lock(&self.workers).push(os::Thread::current());
    }

    /// Some GPU thread has been set aside in the middle of the kernel.
    pub fn note_suspension(&self) {
        if !self.has_suspended.load(Relaxed) {
            self.has_suspended.store(true, Relaxed);
        }
    }
}

impl Deref for Watching {
    type Target = Watch;

    fn deref(&self) -> &Watch {
        &self.0
    }
}

impl Drop for Watching {
    fn drop(&mut self) {
        lock(&WATCHED).retain(|watched| !Arc::ptr_eq(&watched.watch, &self.0));
    }
}

fn watch_all() {
    /// Of a tick. It allows for this thread's own work.
    const IDLE_TIME: Duration = Duration::from_millis(10);
    let mut cpu_time = Duration::ZERO;
    loop {
        thread::sleep(TICK);
        // While any thread is at work, it may yet release what a kernel waits for.
        let earlier = core::mem::replace(&mut cpu_time, os::process_time());
        let is_idle = cpu_time.saturating_sub(earlier) < IDLE_TIME;
        for Watched { watch, activity, blocked } in lock(&WATCHED).iter_mut() {
            if let Some(findings) = &watch.findings
                && activity.has_lasted(findings.activity())
                && let Some(finding) = findings.first()
            {
                abort(format_args!(
                    "{finding}\n\nerror: after that, a thread ran for seconds with no access, and cannot be stopped"
                ));
            }
            let all_wait = || {
                lock(&watch.workers).iter().filter_map(os::Thread::waits_for_ever).reduce(|a, b| a && b) == Some(true)
            };
            if blocked.has_lasted((is_idle && watch.has_suspended.load(Relaxed) && all_wait()).then_some(0)) {
                abort(format_args!(
                    "error: deadlock: a kernel in threadgrid's simulator is blocked on a lock of the host's, such as a `Mutex`\n  \
                     = help: a GPU thread that holds one may be suspended; release it before a barrier, a warp operation, an atomic or a print"
                ));
            }
        }
    }
}
