; Shares the workgroups of a dispatch among the cores.
;
; Each core has a stretch of its own, so that it meets the same data in the next dispatch, and then
; takes from the others'. Core 0 is the caller. A second caller finds the workers busy, and works
; alone. A worker that wakes late is not waited for. Python's own locks serve on every system.

; next workgroup, end of the stretch; whether its worker sleeps, the lock on which that does
%Core = type { i64, i64, [14 x i64], i64, ptr, [14 x i64] }
; kernel, its arguments, the call, cores
%Job = type { ptr, ptr, ptr, i64 }

@cores = internal global [$MOST_CORES x %Core] zeroinitializer, align 128
@job = internal global %Job zeroinitializer, align 128
@ticket = internal global i64 0, align 128 ; odd while a job is open
@wyn_inside = global i64 0, align 128 ; the workers that may be looking at the job
@wyn_busy = global i64 0, align 128
@wyn_workers = global i64 0
@wyn_yield = global ptr null

declare ptr @PyThread_allocate_lock()
declare i32 @PyThread_acquire_lock(ptr, i32)
declare void @PyThread_release_lock(ptr)
declare i64 @PyThread_start_new_thread(ptr, ptr)

; A long wait may be for a thread that has no core.
define internal void @relax(i64 %spins) {
  $PAUSE
  %phase = and i64 %spins, 255
  %is_long = icmp eq i64 %phase, 255
  br i1 %is_long, label %yield, label %done
yield:
  %give_way = load ptr, ptr @wyn_yield
  call i32 %give_way()
  br label %done
done:
  ret void
}

define internal void @lock(ptr %word) {
start:
  br label %try
try:
  %spins = phi i64 [0, %start], [%more, %wait]
  %was = atomicrmw xchg ptr %word, i64 1 acquire
  %is_free = icmp eq i64 %was, 0
  br i1 %is_free, label %done, label %wait
wait:
  call void @relax(i64 %spins)
  %more = add i64 %spins, 1
  br label %try
done:
  ret void
}

define internal void @unlock(ptr %word) {
  store atomic i64 0, ptr %word release, align 8
  ret void
}

; After a fault only lower workgroups run, so the same one is reported every time.
define internal i1 @is_wanted(ptr %call, i64 %group) {
  %interrupted = load volatile i64, ptr %call
  %failed_at = getelementptr i64, ptr %call, i32 $FAILED_GROUP
  %failed = load volatile i64, ptr %failed_at
  %lowest = sub i64 %failed, 1
  %is_lower = icmp ult i64 %group, %lowest
  %goes_on = icmp eq i64 %interrupted, 0
  %is_wanted = and i1 %is_lower, %goes_on
  ret i1 %is_wanted
}

define internal void @work(i64 %core) {
start:
  %job = load %Job, ptr @job
  %kernel = extractvalue %Job %job, 0
  %args = extractvalue %Job %job, 1
  %call = extractvalue %Job %job, 2
  %cores = extractvalue %Job %job, 3
  %own = trunc i64 %core to i32
  %takes_part = icmp slt i64 %core, %cores
  br i1 %takes_part, label %visit, label %done
visit:
  %owner = phi i64 [%core, %start], [%following, %visited]
  %next_at = getelementptr %Core, ptr @cores, i64 %owner, i32 0
  %end_at = getelementptr %Core, ptr @cores, i64 %owner, i32 1
  %end = load i64, ptr %end_at
  br label %take
take:
  %group = atomicrmw add ptr %next_at, i64 1 monotonic
  %is_left = icmp slt i64 %group, %end
  %is_wanted = call i1 @is_wanted(ptr %call, i64 %group)
  %runs = and i1 %is_left, %is_wanted
  br i1 %runs, label %run, label %visited
run:
  %number = trunc i64 %group to i32
  call i1 %kernel(ptr %call, ptr %args, i32 %number, i32 %own)
  br label %take
visited:
  %above = add i64 %owner, 1
  %wraps = icmp eq i64 %above, %cores
  %following = select i1 %wraps, i64 0, i64 %above
  %is_round = icmp eq i64 %following, %core
  br i1 %is_round, label %done, label %visit
done:
  ret void
}

define internal void @serve(ptr %argument) {
start:
  %core = ptrtoint ptr %argument to i64
  %sleeps = getelementptr %Core, ptr @cores, i64 %core, i32 3
  %lock_at = getelementptr %Core, ptr @cores, i64 %core, i32 4
  %lock = load ptr, ptr %lock_at
  br label %look
look:
  %seen = phi i64 [0, %start], [%seen, %wait], [%seen, %doze], [%seen, %sleep], [%ticket, %leave]
  %spins = phi i64 [0, %start], [%more, %wait], [0, %doze], [0, %sleep], [0, %leave]
  %ticket = load atomic i64, ptr @ticket seq_cst, align 8
  %is_open = trunc i64 %ticket to i1
  %is_new = icmp ne i64 %ticket, %seen
  %has_work = and i1 %is_open, %is_new
  br i1 %has_work, label %enter, label %wait
enter:
  atomicrmw add ptr @wyn_inside, i64 1 seq_cst
  %still = load atomic i64, ptr @ticket seq_cst, align 8
  %is_same = icmp eq i64 %still, %ticket
  br i1 %is_same, label %help, label %leave
help:
  call void @work(i64 %core)
  br label %leave
leave:
  atomicrmw sub ptr @wyn_inside, i64 1 seq_cst
  br label %look
wait:
  call void @relax(i64 %spins)
  %more = add i64 %spins, 1
  %is_patient = icmp slt i64 %more, 16384
  br i1 %is_patient, label %look, label %tire
tire:
  store atomic i64 1, ptr %sleeps seq_cst, align 8
  %latest = load atomic i64, ptr @ticket seq_cst, align 8
  %is_quiet = icmp eq i64 %latest, %ticket
  br i1 %is_quiet, label %sleep, label %doze
doze: ; whoever clears the flag first decides: if a caller did, it also releases the lock
  %flag = atomicrmw xchg ptr %sleeps, i64 0 seq_cst
  %is_own = icmp eq i64 %flag, 1
  br i1 %is_own, label %look, label %sleep
sleep:
  call i32 @PyThread_acquire_lock(ptr %lock, i32 1)
  br label %look
}

; Starts one more worker, and gives whether it could.
define i32 @wyn_hire() {
  %count = load i64, ptr @wyn_workers
  %core = add i64 %count, 1
  %lock = call ptr @PyThread_allocate_lock()
  call i32 @PyThread_acquire_lock(ptr %lock, i32 1)
  %sleeps = getelementptr %Core, ptr @cores, i64 %core, i32 3
  store i64 0, ptr %sleeps
  %lock_at = getelementptr %Core, ptr @cores, i64 %core, i32 4
  store ptr %lock, ptr %lock_at
  %argument = inttoptr i64 %core to ptr
  %thread = call i64 @PyThread_start_new_thread(ptr @serve, ptr %argument)
  %low = trunc i64 %thread to i32
  %has_started = icmp ne i32 %low, -1
  %workers = select i1 %has_started, i64 %core, i64 %count
  store i64 %workers, ptr @wyn_workers
  %result = zext i1 %has_started to i32
  ret i32 %result
}

define internal void @share(ptr %call, ptr %kernel, ptr %args, i64 %groups, i64 %cores) {
start:
  %with_kernel = insertvalue %Job poison, ptr %kernel, 0
  %with_args = insertvalue %Job %with_kernel, ptr %args, 1
  %with_call = insertvalue %Job %with_args, ptr %call, 2
  %job = insertvalue %Job %with_call, i64 %cores, 3
  store %Job %job, ptr @job
  br label %deal
deal:
  %core = phi i64 [0, %start], [%following, %deal]
  %first = phi i64 [0, %start], [%end, %deal]
  %following = add i64 %core, 1
  %scaled = mul i64 %groups, %following
  %end = udiv i64 %scaled, %cores
  %next_at = getelementptr %Core, ptr @cores, i64 %core, i32 0
  store i64 %first, ptr %next_at
  %end_at = getelementptr %Core, ptr @cores, i64 %core, i32 1
  store i64 %end, ptr %end_at
  %is_dealt = icmp eq i64 %following, %cores
  br i1 %is_dealt, label %open, label %deal
open:
  %before = load atomic i64, ptr @ticket seq_cst, align 8
  %even = and i64 %before, -2 ; a forked child may have an odd one
  %opened = add i64 %even, 3
  store atomic i64 %opened, ptr @ticket seq_cst, align 8
  br label %look
look:
  %worker = phi i64 [1, %open], [%another, %looked]
  %sleeps = getelementptr %Core, ptr @cores, i64 %worker, i32 3
  %flag = load atomic i64, ptr %sleeps seq_cst, align 8
  %may_sleep = icmp eq i64 %flag, 1
  br i1 %may_sleep, label %claim, label %looked
claim:
  %claimed = atomicrmw xchg ptr %sleeps, i64 0 seq_cst
  %must_wake = icmp eq i64 %claimed, 1
  br i1 %must_wake, label %wake, label %looked
wake:
  %lock_at = getelementptr %Core, ptr @cores, i64 %worker, i32 4
  %lock = load ptr, ptr %lock_at
  call void @PyThread_release_lock(ptr %lock)
  br label %looked
looked:
  %another = add i64 %worker, 1
  %has_all = icmp eq i64 %another, %cores
  br i1 %has_all, label %help, label %look
help:
  call void @work(i64 0)
  atomicrmw add ptr @ticket, i64 1 seq_cst
  br label %test
test:
  %spins = phi i64 [0, %help], [%more, %wait]
  %inside = load atomic i64, ptr @wyn_inside seq_cst, align 8
  %is_empty = icmp eq i64 %inside, 0
  br i1 %is_empty, label %done, label %wait
wait:
  call void @relax(i64 %spins)
  %more = add i64 %spins, 1
  br label %test
done:
  ret void
}

define internal void @run(ptr %call, ptr %kernel, ptr %args, i64 %groups, i64 %most) {
start:
  %workers = load i64, ptr @wyn_workers
  %threads = add i64 %workers, 1
  %allowed = call i64 @llvm.smin(i64 %threads, i64 %most)
  %cores = call i64 @llvm.smin(i64 %allowed, i64 %groups)
  %is_large = icmp sgt i64 %cores, 1
  br i1 %is_large, label %ask, label %alone
ask:
  %busy = atomicrmw xchg ptr @wyn_busy, i64 1 acquire
  %are_free = icmp eq i64 %busy, 0
  br i1 %are_free, label %share, label %alone
share:
  call void @share(ptr %call, ptr %kernel, ptr %args, i64 %groups, i64 %cores)
  call void @unlock(ptr @wyn_busy)
  ret void
alone:
  %group = phi i64 [0, %start], [0, %ask], [%next, %one]
  %is_left = icmp slt i64 %group, %groups
  %is_wanted = call i1 @is_wanted(ptr %call, i64 %group)
  %runs = and i1 %is_left, %is_wanted
  br i1 %runs, label %one, label %done
one:
  %number = trunc i64 %group to i32
  call i1 %kernel(ptr %call, ptr %args, i32 %number, i32 0)
  %next = add i64 %group, 1
  br label %alone
done:
  ret void
}

define i1 @wyn_dispatch(ptr %call, i32 %step, ptr %kernel, ptr %args, i64 %groups, i64 %cores) {
  %watch_at = getelementptr i64, ptr %call, i32 $ON_DISPATCH
  %watch = load ptr, ptr %watch_at
  %is_watched = icmp ne ptr %watch, null
  %has_work = icmp sgt i64 %groups, 0
  %is_timed = and i1 %is_watched, %has_work
  br i1 %is_timed, label %timed, label %plain
timed:
  call void %watch(i32 %step)
  call void @run(ptr %call, ptr %kernel, ptr %args, i64 %groups, i64 %cores)
  call void %watch(i32 %step)
  br label %done
plain:
  call void @run(ptr %call, ptr %kernel, ptr %args, i64 %groups, i64 %cores)
  br label %done
done:
  %goes_on = call i1 @is_wanted(ptr %call, i64 4294967295)
  ret i1 %goes_on
}
