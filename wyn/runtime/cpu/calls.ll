; How a call starts, and what it reports: faults, traces and Ctrl-C.

@main_call = internal global ptr null
@usual_handler = internal global ptr null

declare ptr @PyOS_setsig(i32, ptr)
declare ptr @PyOS_getsig(i32)
declare double @sin(double) nobuiltin
declare double @cos(double) nobuiltin
declare double @fmod(double, double) nobuiltin

; Python's handler only notes the signal, for when the call has returned.
define internal void @on_interrupt(i32 %signal) {
  %call = load volatile ptr, ptr @main_call
  %is_running = icmp ne ptr %call, null
  br i1 %is_running, label %stop, label %pass_on
stop:
  store volatile i64 1, ptr %call
  br label %pass_on
pass_on:
  %usual = load volatile ptr, ptr @usual_handler
  call void %usual(i32 %signal)
  ret void
}

define i32 @wyn_start(ptr %entry, ptr %call, i32 %is_main_thread) {
  %listens = icmp ne i32 %is_main_thread, 0
  br i1 %listens, label %ask, label %plain
ask:
  %usual = call ptr @PyOS_getsig(i32 $SIGINT)
  %number = ptrtoint ptr %usual to i64
  %is_function = icmp sgt i64 %number, 1
  %is_other = icmp ne ptr %usual, @on_interrupt
  %can_listen = and i1 %is_function, %is_other
  br i1 %can_listen, label %listen, label %plain
listen:
  store volatile ptr %usual, ptr @usual_handler
  store volatile ptr %call, ptr @main_call
  call ptr @PyOS_setsig(i32 $SIGINT, ptr @on_interrupt)
  %has_ended = call i1 %entry(ptr %call)
  call ptr @PyOS_setsig(i32 $SIGINT, ptr %usual)
  store volatile ptr null, ptr @main_call
  %result = zext i1 %has_ended to i32
  ret i32 %result
plain:
  %has_plainly_ended = call i1 %entry(ptr %call)
  %plain_result = zext i1 %has_plainly_ended to i32
  ret i32 %plain_result
}

define void @wyn_fail(ptr %call, i32 %group, i32 %check, ptr %args, i32 %count) {
  %lock = getelementptr i64, ptr %call, i32 $LOCK
  call void @lock(ptr %lock)
  %own = zext i32 %group to i64
  %is_lowest = call i1 @is_wanted(ptr %call, i64 %own)
  br i1 %is_lowest, label %record, label %done
record:
  %group_at = getelementptr i64, ptr %call, i32 $FAILED_GROUP
  %mark = add i64 %own, 1
  store volatile i64 %mark, ptr %group_at
  %check_at = getelementptr i64, ptr %call, i32 $FAILED_CHECK
  %number = sext i32 %check to i64
  store i64 %number, ptr %check_at
  %args_at = getelementptr i64, ptr %call, i32 $FAULT_ARGS
  %words = call i32 @llvm.umin(i32 %count, i32 $MOST_ARGS)
  %bytes = mul i32 %words, 8
  call void @llvm.memcpy(ptr %args_at, ptr %args, i32 %bytes, i1 false)
  br label %done
done:
  call void @unlock(ptr %lock)
  ret void
}

define void @wyn_trace(ptr %call, i32 %group, i32 %check, ptr %args, i32 %count) {
  %counts = getelementptr i64, ptr %call, i32 $CHECKS
  %count_at = getelementptr i64, ptr %counts, i32 %check
  %earlier = atomicrmw add ptr %count_at, i64 1 monotonic
  %is_shown = icmp slt i64 %earlier, $MAX_TRACES
  br i1 %is_shown, label %show, label %done
show:
  %show_at = getelementptr i64, ptr %call, i32 $ON_TRACE
  %callback = load ptr, ptr %show_at
  call void %callback(i32 %check, ptr %args, i64 %earlier)
  br label %done
done:
  ret void
}

; The C library's functions, for the rare arguments that are hard to reduce. Results replace `xs`.

define internal void @each(ptr %function, ptr %xs, ptr %ys, i32 %count) noinline {
start:
  br label %one
one:
  %k = phi i32 [0, %start], [%next, %one]
  %x_at = getelementptr double, ptr %xs, i32 %k
  %y_at = getelementptr double, ptr %ys, i32 %k
  %x = load double, ptr %x_at
  %y = load double, ptr %y_at
  %result = call double %function(double %x, double %y)
  store double %result, ptr %x_at
  %next = add i32 %k, 1
  %has_more = icmp slt i32 %next, %count
  br i1 %has_more, label %one, label %done
done:
  ret void
}

define internal double @sine(double %x, double %unused) {
  %y = call double @sin(double %x)
  ret double %y
}

define internal double @cosine(double %x, double %unused) {
  %y = call double @cos(double %x)
  ret double %y
}

define void @wyn_sines(ptr %xs, ptr %ys, i32 %count) {
  call void @each(ptr @sine, ptr %xs, ptr %ys, i32 %count)
  ret void
}

define void @wyn_cosines(ptr %xs, ptr %ys, i32 %count) {
  call void @each(ptr @cosine, ptr %xs, ptr %ys, i32 %count)
  ret void
}

define void @wyn_remainders(ptr %xs, ptr %ys, i32 %count) {
  call void @each(ptr @fmod, ptr %xs, ptr %ys, i32 %count)
  ret void
}
