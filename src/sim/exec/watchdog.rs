//! Ends the process, with the cause, when a launch can neither go on nor be stopped.
//!
//! The simulator regains control only when a kernel calls it. A kernel may instead loop on a value from a race, or
//! block on a lock of the host's that a suspended GPU thread holds. Its frames cannot be unwound from outside.

use core::fmt;
use core::ops::Deref;
use core::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use core::time::Duration;
use std::io::Write;
use std::sync::{Arc, Mutex, Once};
use std::{thread, vec::Vec};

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
    heartbeats: AtomicU64,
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
    heartbeats: Quiet,
    cpu_time: Quiet,
}

impl Watch {
    pub fn begin(findings: Option<Arc<Findings>>) -> Watching {
        static STARTED: Once = Once::new();
        // Without the thread, launches still work.
        STARTED.call_once(|| _ = thread::Builder::new().name("threadgrid watchdog".into()).spawn(watch_all));
        let watch =
            Arc::new(Self { findings, heartbeats: 0.into(), has_suspended: false.into(), workers: Mutex::default() });
        lock(&WATCHED).push(Watched { watch: watch.clone(), heartbeats: Quiet::default(), cpu_time: Quiet::default() });
        Watching(watch)
    }

    pub fn add_worker(&self) {
        lock(&self.workers).extend(os::Thread::current());
    }

    /// Needed only once there is a finding.
    pub fn note_heartbeat(&self) {
        self.heartbeats.fetch_add(1, Relaxed);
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
    loop {
        thread::sleep(TICK);
        for Watched { watch, heartbeats, cpu_time } in lock(&WATCHED).iter_mut() {
            let findings = watch.findings.as_ref().filter(|findings| findings.any());
            if heartbeats.has_lasted(findings.map(|_| watch.heartbeats.load(Relaxed)))
                && let Some(finding) = findings.and_then(|findings| findings.first())
            {
                abort(format_args!(
                    "{finding}\n\nerror: after that, a thread ran for seconds with no access, and cannot be stopped"
                ));
            }
            let workers = lock(&watch.workers);
            let can_deadlock = watch.has_suspended.load(Relaxed) && !workers.is_empty();
            if cpu_time.has_lasted(can_deadlock.then(|| workers.iter().filter_map(os::Thread::cpu_time).sum()))
                && workers.iter().all(|worker| worker.cpu_time().is_none() || worker.waits_for_a_lock())
            {
                abort(format_args!(
                    "error: deadlock: a kernel in threadgrid's simulator is blocked on a lock of the host's, such as a `Mutex`\n  \
                     = help: a GPU thread that holds one may be suspended; release it before a barrier, a warp operation, an atomic or a print"
                ));
            }
        }
    }
}

#[cfg(target_os = "linux")]
mod os {
    use std::{format, fs};

    pub struct Thread {
        id: libc::c_long,
        clock: libc::clockid_t,
    }

    impl Thread {
        pub fn current() -> Option<Self> {
            std::thread_local! {
                // SAFETY: it only asks.
                static ID: libc::c_long = unsafe { libc::syscall(libc::SYS_gettid) };
            }
            let mut clock = 0;
            // SAFETY: the thread is the caller, and the pointer is to a local.
            let error = unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &raw mut clock) };
            (error == 0).then(|| Self { id: ID.with(|id| *id), clock })
        }

        /// In nanoseconds, unless it has ended.
        pub fn cpu_time(&self) -> Option<u64> {
            // SAFETY: zeroes are a valid time, and the pointer is to that local.
            let (error, time) = unsafe {
                let mut time: libc::timespec = core::mem::zeroed();
                (libc::clock_gettime(self.clock, &raw mut time), time)
            };
            u64::try_from(i128::from(time.tv_sec) * 1_000_000_000 + i128::from(time.tv_nsec))
                .ok()
                .filter(|_| error == 0)
        }

        /// And not for time, or for a file.
        pub fn waits_for_a_lock(&self) -> bool {
            let call = fs::read_to_string(format!("/proc/self/task/{}/syscall", self.id));
            call.is_ok_and(|call| call.starts_with(&format!("{} ", libc::SYS_futex)))
        }
    }
}

/// Elsewhere, a blocked thread is not noticed.
#[cfg(not(target_os = "linux"))]
mod os {
    pub enum Thread {}

    impl Thread {
        pub fn current() -> Option<Self> {
            None
        }

        pub fn cpu_time(&self) -> Option<u64> {
            match *self {}
        }

        pub fn waits_for_a_lock(&self) -> bool {
            match *self {}
        }
    }
}
