#include "support/check.h"

static const tdc_device cpu;

static void count_call(void *calls)
{
    ++*(int *)calls;
}

TEST(wrap_describes_memory_without_allocating)
{
    float data[24];
    tdc_tensor t;
    long before = allocations();
    ok(tdc_tensor_wrap(&t, &(tdc_memory){data, TDC_F32, TDC_SHAPE(2, 3, 4)}, &err));
    assert_int_equal(allocations(), before);
    assert_ptr_equal(tdc_tensor_f32(&t), data);
    assert_null(tdc_tensor_f64(&t));
    assert_memory_equal(t.strides, ((int64_t[]){12, 4, 1}), 3 * sizeof(int64_t));
    assert_int_equal(t.numel, 24);
    assert_int_equal(tdc_tensor_size_bytes(&t), sizeof data);
    assert_false(tdc_tensor_is_cuda(&t));
}

TEST(borrow_is_wrap_with_every_default)
{
    float data[6];
    tdc_tensor borrowed, wrapped;
    ok(tdc_tensor_borrow(&borrowed, data, TDC_F32, &TDC_SHAPE(2, 3), &err));
    ok(tdc_tensor_wrap(&wrapped, &(tdc_memory){data, TDC_F32, TDC_SHAPE(2, 3)}, &err));
    assert_memory_equal(&borrowed, &wrapped, sizeof wrapped);
    refused(tdc_tensor_borrow(&borrowed, NULL, TDC_F32, &TDC_SHAPE(2), &err), TDC_ERR_ARGUMENT,
            "NULL");
    refused(tdc_tensor_borrow(&borrowed, data, TDC_F32, &TDC_SHAPE(-2), &err), TDC_ERR_ARGUMENT,
            "negative");
}

TEST(contiguity_ignores_dims_of_one_and_empty_tensors)
{
    const struct {
        tdc_shape shape, strides;
        bool contiguous;
    } cases[] = {
        {{0}, {0}, true},
        {TDC_SHAPE(2, 3), TDC_SHAPE(3, 1), true},
        {TDC_SHAPE(2, 1, 3), TDC_SHAPE(3, 77, 1), true},
        {TDC_SHAPE(0, 3), TDC_SHAPE(9, 2), true},
        {TDC_SHAPE(2, 3), TDC_SHAPE(1, 2), false},
        {TDC_SHAPE(2, 3), TDC_SHAPE(0, 1), false},
        {TDC_SHAPE(2), TDC_SHAPE(-1), false},
    };
    for (size_t i = 0; i < TDC_COUNTOF(cases); i++) {
        tdc_tensor t;
        ok(tdc_tensor_wrap(&t, &(tdc_memory){&t, TDC_U8, cases[i].shape, cases[i].strides}, &err));
        assert_int_equal(t.contiguous, cases[i].contiguous);
    }
}

TEST(wrap_refuses_bad_memory_and_leaves_it_to_the_caller)
{
    const int64_t huge = INT64_C(1) << 61;
    int calls = 0;
    const struct {
        tdc_memory memory;
        const char *words;
    } cases[] = {
        {{&calls, .shape = TDC_SHAPE(1)}, "needs a dtype"},
        {{&calls, TDC_DTYPE_COUNT}, "needs a dtype"},
        {{&calls, TDC_U8, {.rank = 9}}, "at most 8 dims, not 9"},
        {{&calls, TDC_U8, TDC_SHAPE(2, -1)}, "uint8[2, -1] has a negative size"},
        {{&calls, TDC_U8, TDC_SHAPE(0, -1)}, "negative size"},
        {{&calls, TDC_F32, TDC_SHAPE(huge)}, "overflows"},
        {{&calls, TDC_U8, TDC_SHAPE(huge, 0, huge)}, "overflows"},
        {{&calls, TDC_U8, TDC_SHAPE(2, 2), TDC_SHAPE(1)}, "1 strides were given"},
        {{&calls, TDC_F32, TDC_SHAPE(2), TDC_SHAPE(huge)}, "overflow in bytes"},
        {{&calls, TDC_U8, TDC_SHAPE(3, 3), TDC_SHAPE(huge, -huge)}, "overflow in bytes"},
        {{NULL, TDC_U8, TDC_SHAPE(1)}, "is NULL"},
    };
    for (size_t i = 0; i < TDC_COUNTOF(cases); i++) {
        tdc_tensor t;
        tdc_memory memory = cases[i].memory;
        memory.deleter = count_call;
        memory.context = &calls;
        refused(tdc_tensor_wrap(&t, &memory, &err), TDC_ERR_ARGUMENT, cases[i].words);
        tdc_tensor_release(&t);
    }
    assert_int_equal(calls, 0);
}

TEST(deleter_runs_once_after_the_last_reference)
{
    int calls = 0;
    int32_t data[2][2] = {{1, 2}, {3, 4}};
    tdc_tensor t, column;
    tdc_memory memory = {data, TDC_I32, TDC_SHAPE(2, 2), .deleter = count_call, &calls};
    ok(tdc_tensor_wrap(&t, &memory, &err));
    tdc_tensor other = tdc_tensor_retain(&t);
    ok(tdc_tensor_select(&t, 1, 1, &column, &err));
    refused(tdc_tensor_select(&t, 1, 2, &other, &err), TDC_ERR_ARGUMENT, "no index 2 along dim 1");
    assert_ptr_equal(column.data, &data[0][1]);
    assert_int_equal(column.strides[0], 2);
    assert_false(column.contiguous);
    tdc_tensor_release(&t);
    tdc_tensor_release(&t);
    tdc_tensor_release(&other);
    assert_int_equal(calls, 0);
    tdc_tensor_release(&column);
    assert_int_equal(calls, 1);
    tdc_tensor_release(NULL);
}

TEST(zeros_are_aligned_and_zero)
{
    tdc_tensor t;
    ok(tdc_tensor_zeros(&t, TDC_F64, TDC_SHAPE(3, 5), cpu, &err));
    assert_int_equal((uintptr_t)t.data % 64, 0);
    assert_memory_equal(t.data, (double[15]){0}, sizeof(double[15]));
    tdc_tensor_release(&t);
    refused(tdc_tensor_zeros(&t, TDC_U8, TDC_SHAPE(1), (tdc_device){TDC_CPU, 1}, &err),
            TDC_ERR_ARGUMENT, "device index");
}

TEST(dtypes_go_by_pytorchs_names)
{
    for (tdc_dtype dtype = TDC_BOOL; dtype < TDC_DTYPE_COUNT; dtype++)
        assert_int_equal(tdc_dtype_from_name(tdc_dtype_name(dtype)), dtype);
    assert_int_equal(tdc_dtype_from_name("torch.long"), TDC_I64);
    assert_int_equal(tdc_dtype_from_name("float"), TDC_F32);
    assert_int_equal(tdc_dtype_from_name("complex64"), TDC_NO_DTYPE);
}

TEST(promotion_follows_pytorch)
{
    /* PyTorch does not promote the wide unsigned integers; the last rows hold both ranges. */
    static const tdc_dtype cases[][3] = {
        {TDC_BOOL, TDC_U8, TDC_U8},    {TDC_BOOL, TDC_F16, TDC_F16}, {TDC_U8, TDC_I8, TDC_I16},
        {TDC_U8, TDC_I16, TDC_I16},    {TDC_I8, TDC_I64, TDC_I64},   {TDC_I64, TDC_F16, TDC_F16},
        {TDC_I32, TDC_BF16, TDC_BF16}, {TDC_F16, TDC_BF16, TDC_F32}, {TDC_BF16, TDC_F64, TDC_F64},
        {TDC_U8, TDC_U16, TDC_U16},    {TDC_I8, TDC_U16, TDC_I32},   {TDC_U32, TDC_I32, TDC_I64},
        {TDC_U64, TDC_I8, TDC_I64},    {TDC_F32, TDC_F32, TDC_F32},
    };
    for (size_t i = 0; i < TDC_COUNTOF(cases); i++) {
        assert_int_equal(tdc_dtype_promote(cases[i][0], cases[i][1]), cases[i][2]);
        assert_int_equal(tdc_dtype_promote(cases[i][1], cases[i][0]), cases[i][2]);
    }
}

static tdc_status make_and_clone(void)
{
    tdc_tensor t, copy = {0};
    tdc_status status = tdc_tensor_zeros(&t, TDC_F32, TDC_SHAPE(4), cpu, &err);
    if (status == TDC_OK) status = tdc_tensor_clone(&t, cpu, &copy, &err);
    tdc_tensor_release(&t);
    tdc_tensor_release(&copy);
    return status;
}

TEST(any_allocation_may_fail)
{
    check_allocation_failures(make_and_clone);
}

RUN_TESTS(CASE(wrap_describes_memory_without_allocating), CASE(borrow_is_wrap_with_every_default),
          CASE(contiguity_ignores_dims_of_one_and_empty_tensors),
          CASE(wrap_refuses_bad_memory_and_leaves_it_to_the_caller),
          CASE(deleter_runs_once_after_the_last_reference), CASE(zeros_are_aligned_and_zero),
          CASE(dtypes_go_by_pytorchs_names), CASE(promotion_follows_pytorch),
          CASE(any_allocation_may_fail))
