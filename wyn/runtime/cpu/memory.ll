; Blocks of memory, counted by reference. An idle one is kept, since a fresh one is slow to touch.
; A register of the plan is a pointer to a block, or null.

; references, data, length, bytes of an element; bytes held, size class, next idle block
%Block = type { i64, ptr, i64, i64, i64, i64, ptr }

@wyn_pool_lock = global i64 0
@wyn_idle = global [512 x ptr] zeroinitializer
@wyn_bytes = global [3 x i64] zeroinitializer ; in use, the peak of that, idle
@wyn_advise = global ptr null ; asks for large pages
@blocks_made = internal global i64 0

declare ptr @PyMem_RawMalloc(i64)
declare void @PyMem_RawFree(ptr)

define internal void @count(i64 %used, i64 %idle) {
  %peak_at = getelementptr i64, ptr @wyn_bytes, i32 1
  %idle_at = getelementptr i64, ptr @wyn_bytes, i32 2
  %was_used = load i64, ptr @wyn_bytes
  %now_used = add i64 %was_used, %used
  store i64 %now_used, ptr @wyn_bytes
  %was_peak = load i64, ptr %peak_at
  %now_peak = call i64 @llvm.smax(i64 %was_peak, i64 %now_used)
  store i64 %now_peak, ptr %peak_at
  %was_idle = load i64, ptr %idle_at
  %now_idle = add i64 %was_idle, %idle
  store i64 %now_idle, ptr %idle_at
  ret void
}

; An idle block of a size class, or null. The caller has the lock.
define internal ptr @pop(i64 %class) {
  %list = getelementptr ptr, ptr @wyn_idle, i64 %class
  %block = load ptr, ptr %list
  %is_none = icmp eq ptr %block, null
  br i1 %is_none, label %done, label %unlink
unlink:
  %next_at = getelementptr %Block, ptr %block, i32 0, i32 6
  %next = load ptr, ptr %next_at
  store ptr %next, ptr %list
  %bytes_at = getelementptr %Block, ptr %block, i32 0, i32 4
  %bytes = load i64, ptr %bytes_at
  %less = sub i64 0, %bytes
  call void @count(i64 0, i64 %less)
  br label %done
done:
  ret ptr %block
}

; Frees idle blocks, the largest first, until at most `allowance` bytes are left.
define void @wyn_trim(i64 %allowance) {
start:
  call void @lock(ptr @wyn_pool_lock)
  %idle_at = getelementptr i64, ptr @wyn_bytes, i32 2
  br label %test
test:
  %class = phi i64 [511, %start], [%following, %free]
  %idle = load i64, ptr %idle_at
  %is_over = icmp sgt i64 %idle, %allowance
  br i1 %is_over, label %free, label %done
free:
  %block = call ptr @pop(i64 %class)
  call void @PyMem_RawFree(ptr %block)
  %is_none = icmp eq ptr %block, null
  %step = zext i1 %is_none to i64
  %following = sub i64 %class, %step
  br label %test
done:
  call void @unlock(ptr @wyn_pool_lock)
  ret void
}

; Sizes are rounded up by at most an eighth.
define internal ptr @take(i64 %wanted) {
start:
  %least = call i64 @llvm.umax(i64 %wanted, i64 256)
  %zeros = call i64 @llvm.ctlz(i64 %least, i1 true)
  %shift = sub i64 60, %zeros
  %below = sub i64 %least, 1
  %whole = lshr i64 %below, %shift
  %eighths = add i64 %whole, 1
  %bytes = shl i64 %eighths, %shift
  %octave = shl i64 %shift, 3
  %class = add i64 %octave, %eighths
  call void @lock(ptr @wyn_pool_lock)
  %idle = call ptr @pop(i64 %class)
  call void @count(i64 %bytes, i64 0)
  call void @unlock(ptr @wyn_pool_lock)
  %is_none = icmp eq ptr %idle, null
  br i1 %is_none, label %make, label %reuse
reuse:
  ret ptr %idle
make:
  %peak_at = getelementptr i64, ptr @wyn_bytes, i32 1
  %peak = load i64, ptr %peak_at
  %allowance = call i64 @llvm.smax(i64 %peak, i64 67108864)
  call void @wyn_trim(i64 %allowance)
  %block = call ptr @make(i64 %bytes, i64 %class)
  %has_failed = icmp eq ptr %block, null
  br i1 %has_failed, label %undo, label %done
undo:
  %less = sub i64 0, %bytes
  call void @lock(ptr @wyn_pool_lock)
  call void @count(i64 %less, i64 0)
  store i64 %peak, ptr %peak_at
  call void @unlock(ptr @wyn_pool_lock)
  br label %done
done:
  ret ptr %block
}

; Data starts on a cache line. Large blocks start on different ones, or they would evict each other.
define internal ptr @make(i64 %bytes, i64 %class) {
  %is_large = icmp uge i64 %bytes, 65536
  %number = atomicrmw add ptr @blocks_made, i64 576 monotonic
  %within_page = and i64 %number, 4032
  %colour = select i1 %is_large, i64 %within_page, i64 0
  %lead = add i64 %colour, 127
  %total = add i64 %bytes, %lead
  %block = call ptr @PyMem_RawMalloc(i64 %total)
  %has_failed = icmp eq ptr %block, null
  br i1 %has_failed, label %done, label %describe
describe:
  %past = getelementptr i8, ptr %block, i64 %lead
  %data = call ptr @llvm.ptrmask(ptr %past, i64 -64)
  %data_at = getelementptr %Block, ptr %block, i32 0, i32 1
  store ptr %data, ptr %data_at
  %bytes_at = getelementptr %Block, ptr %block, i32 0, i32 4
  store i64 %bytes, ptr %bytes_at
  %class_at = getelementptr %Block, ptr %block, i32 0, i32 5
  store i64 %class, ptr %class_at
  %advise = load ptr, ptr @wyn_advise
  %can_advise = icmp ne ptr %advise, null
  %is_huge = icmp uge i64 %bytes, 4194304
  %advises = and i1 %can_advise, %is_huge
  br i1 %advises, label %advice, label %done
advice:
  %page = call ptr @llvm.ptrmask(ptr %data, i64 -4096)
  call i32 %advise(ptr %page, i64 %bytes, i32 $HUGE_PAGES)
  br label %done
done:
  ret ptr %block
}

define void @wyn_give(ptr %block) {
  %bytes_at = getelementptr %Block, ptr %block, i32 0, i32 4
  %bytes = load i64, ptr %bytes_at
  %class_at = getelementptr %Block, ptr %block, i32 0, i32 5
  %class = load i64, ptr %class_at
  %list = getelementptr ptr, ptr @wyn_idle, i64 %class
  %next_at = getelementptr %Block, ptr %block, i32 0, i32 6
  %less = sub i64 0, %bytes
  call void @lock(ptr @wyn_pool_lock)
  %next = load ptr, ptr %list
  store ptr %next, ptr %next_at
  store ptr %block, ptr %list
  call void @count(i64 %less, i64 %bytes)
  call void @unlock(ptr @wyn_pool_lock)
  ret void
}

define void @wyn_keep(ptr %register) {
  %block = load ptr, ptr %register
  %is_none = icmp eq ptr %block, null
  br i1 %is_none, label %done, label %keep
keep:
  %references = load i64, ptr %block
  %more = add i64 %references, 1
  store i64 %more, ptr %block
  br label %done
done:
  ret void
}

define void @wyn_drop(ptr %register) {
  %block = load ptr, ptr %register
  %is_none = icmp eq ptr %block, null
  br i1 %is_none, label %done, label %drop
drop:
  store ptr null, ptr %register
  %references = load i64, ptr %block
  %fewer = sub i64 %references, 1
  store i64 %fewer, ptr %block
  %is_last = icmp eq i64 %fewer, 0
  br i1 %is_last, label %give, label %done
give:
  call void @wyn_give(ptr %block)
  br label %done
done:
  ret void
}

define void @wyn_drop_all(ptr %registers, i32 %count) {
start:
  br label %test
test:
  %k = phi i32 [0, %start], [%next, %drop]
  %has_more = icmp slt i32 %k, %count
  br i1 %has_more, label %drop, label %done
drop:
  %register = getelementptr ptr, ptr %registers, i32 %k
  call void @wyn_drop(ptr %register)
  %next = add i32 %k, 1
  br label %test
done:
  ret void
}

; If there is no room, it fails with the number of elements as its argument.
define i1 @wyn_allocate(ptr %call, i32 %step, ptr %register, ptr %shape, i32 %rank, i64 %item) {
start:
  %shown = alloca i64
  call void @wyn_drop(ptr %register)
  br label %test
test:
  %axis = phi i32 [0, %start], [%next, %multiply]
  %length = phi i64 [1, %start], [%capped, %multiply]
  %has_more = icmp slt i32 %axis, %rank
  br i1 %has_more, label %multiply, label %measured
multiply:
  %size_at = getelementptr i64, ptr %shape, i32 %axis
  %size = load i64, ptr %size_at
  %capped = call i64 @llvm.umul.fix.sat(i64 %length, i64 %size, i32 0)
  %next = add i32 %axis, 1
  br label %test
measured:
  %fits = icmp ule i64 %length, $MOST_ELEMENTS
  br i1 %fits, label %take, label %fail
take:
  %bytes = mul i64 %length, %item
  %block = call ptr @take(i64 %bytes)
  %is_none = icmp eq ptr %block, null
  br i1 %is_none, label %fail, label %describe
describe:
  store i64 1, ptr %block
  %length_at = getelementptr %Block, ptr %block, i32 0, i32 2
  store i64 %length, ptr %length_at
  %item_at = getelementptr %Block, ptr %block, i32 0, i32 3
  store i64 %item, ptr %item_at
  store ptr %block, ptr %register
  ret i1 true
fail:
  store i64 %length, ptr %shown
  %check = xor i32 %step, -1
  call void @wyn_fail(ptr %call, i32 0, i32 %check, ptr %shown, i32 1)
  ret i1 false
}

define void @wyn_fill(ptr %register, ptr %source) {
  %block = load ptr, ptr %register
  %data_at = getelementptr %Block, ptr %block, i32 0, i32 1
  %data = load ptr, ptr %data_at
  %length_at = getelementptr %Block, ptr %block, i32 0, i32 2
  %length = load i64, ptr %length_at
  %item_at = getelementptr %Block, ptr %block, i32 0, i32 3
  %item = load i64, ptr %item_at
  %bytes = mul i64 %length, %item
  call void @llvm.memcpy(ptr %data, ptr %source, i64 %bytes, i1 false)
  ret void
}

define i1 @wyn_unshare(ptr %call, i32 %step, ptr %register) {
  %block = load ptr, ptr %register
  %references = load i64, ptr %block
  %is_own = icmp eq i64 %references, 1
  br i1 %is_own, label %own, label %allocate
own:
  ret i1 true
allocate: ; the other references keep the block alive
  %shape = getelementptr %Block, ptr %block, i32 0, i32 2
  %item_at = getelementptr %Block, ptr %block, i32 0, i32 3
  %item = load i64, ptr %item_at
  %has_room = call i1 @wyn_allocate(ptr %call, i32 %step, ptr %register, ptr %shape, i32 1, i64 %item)
  br i1 %has_room, label %copy, label %done
copy:
  %data_at = getelementptr %Block, ptr %block, i32 0, i32 1
  %data = load ptr, ptr %data_at
  call void @wyn_fill(ptr %register, ptr %data)
  br label %done
done:
  ret i1 %has_room
}
