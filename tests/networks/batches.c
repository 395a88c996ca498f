/* Which memory and which envs reach a model, and what its threads and failures do. It runs in
 * the folder that models.py wrote, and is linked with --wrap=tdc_model_run. */
#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "network/model.h"
#include "support/leaves.h"
#include "support/scratch.h"
#include "support/stored.h"
#include "tdchain/offline.h"

static struct {
    char sizes[256]; /* Of the batches since they were last looked at, as in "3 1". */
    const void *input, *output;
} spied;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__typeof__(tdc_model_run) __real_tdc_model_run, __wrap_tdc_model_run;

tdc_status __wrap_tdc_model_run(const tdc_model *model, tdc_tensor *tensors, size_t num_outputs,
                                tdc_error *error)
{
    size_t used = strlen(spied.sizes);
    snprintf(spied.sizes + used, sizeof spied.sizes - used, "%s%d", used ? " " : "",
             (int)tensors->shape.dims[0]);
    spied.input = tensors->data;
    spied.output = tensors[model->num_inputs].data;
    return __real_tdc_model_run(model, tensors, num_outputs, error);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#define forget_batches() (*spied.sizes = '\0')
#define expect_batches(wanted)                                                                     \
    do {                                                                                           \
        assert_string_equal(spied.sizes, wanted);                                                  \
        forget_batches();                                                                          \
    } while (0)

#define TWICE "transforms: [{ModuleTransform: {model: twice.onnx}}]"
#define ENCODER "{R3MTransform: {model: encoder.onnx, size: 16}}"

/* Five envs that see 0 to 9, and have been reset. */
static rig five(const char *yaml, const tdc_chain_options *options)
{
    rig r = rig_open_on(yaml, leaves_of(5, "observation:float32:2 reward terminated"), options);
    reset_at(r, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9);
    forget_batches();
    return r;
}

TEST(a_model_reads_the_simulators_buffer_and_writes_the_output)
{
    rig r = five(TWICE, NULL);
    long before = allocations();
    step_to(r, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5);
    assert_int_equal(allocations(), before);
    expect_batches("5");
    assert_ptr_equal(spied.input, tdc_dict_get(r.raw, "observation")->data);
    assert_ptr_equal(spied.output, tdc_dict_get(r.out, "y")->data);
    expect(r.out, "y", 2, 2, 4, 4, 6, 6, 8, 8, 10, 10);
    rig_close(&r);
}

TEST(a_partial_call_runs_its_own_envs_as_one_batch)
{
    rig r = five(TWICE, NULL);
    put(r.raw, "observation", 10, 11, 12, 13, 14, 15, 16, 17, 18, 19);
    ok(tdc_chain_reset(r.chain, r.raw, MASK(1, 0, 1, 0, 1), &err));
    expect_batches("3");
    expect(r.out, "y", 20, 22, 4, 6, 28, 30, 12, 14, 36, 38);
    ok(tdc_chain_step_some(r.chain, r.raw, LIST(3, 2), &err));
    expect_batches("2");
    assert_ptr_equal(spied.input, floats(r.raw, "observation") + 4);
    expect(r.out, "y", 20, 22, 4, 6, 28, 30, 32, 34, 36, 38);
    ok(tdc_chain_reset(r.chain, r.raw, MASK(0, 0, 0, 0, 0), &err));
    expect_batches("");
    rig_close(&r);
}

TEST(batches_keep_to_the_limit_or_to_the_models_own_size)
{
    rig r = five("transforms: [{ModuleTransform: {model: twice.onnx, max_batch: 2}}]", NULL);
    ok(tdc_chain_step(r.chain, r.raw, &err));
    expect_batches("2 2 1");
    ok(tdc_chain_step_some(r.chain, r.raw, MASK(1, 0, 1, 1, 1), &err));
    expect_batches("2 2");
    rig_close(&r);
    r = five("transforms: [{ModuleTransform: {model: twice_of_three.onnx}}]", NULL);
    step_to(r, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    expect_batches("3 3");
    expect(r.out, "y", 18, 16, 14, 12, 10, 8, 6, 4, 2, 0);
    rig_close(&r);
}

TEST(an_unaligned_buffer_reaches_the_model_as_a_copy)
{
    rig r = five(TWICE, NULL);
    _Alignas(float) char bytes[1 + 10 * sizeof(float)];
    memcpy(bytes + 1, (float[10]){[9] = 7}, 10 * sizeof(float));
    ok(tdc_dict_wrap(r.raw, "observation", &(tdc_memory){bytes + 1, TDC_F32, TDC_SHAPE(5, 2)},
                     &err));
    ok(tdc_chain_step(r.chain, r.raw, &err));
    assert_int_equal((uintptr_t)spied.input % sizeof(float), 0);
    expect(r.out, "y", 0, 0, 0, 0, 0, 0, 0, 0, 0, 14);
    rig_close(&r);
}

TEST(an_automatic_step_runs_each_sort_of_env_once)
{
    rig r = five(TWICE "\nautoreset: next_step", NULL);
    put(r.raw, "terminated", 0, 1, 0, 1, 0);
    ok(tdc_chain_step(r.chain, r.raw, &err));
    expect_batches("5");
    ok(tdc_chain_step(r.chain, r.raw, &err));
    expect_batches("3 2");
    rig_close(&r);
    /* A pooled statistic is fed ahead of that, which takes one more run and not two. */
    r = five("{autoreset: next_step, transforms: [{ModuleTransform: {model: twice.onnx}},"
             "{VecNormV2: {in_keys: [y], reduce_batch_dims: true}}]}",
             NULL);
    ok(tdc_chain_step(r.chain, r.raw, &err));
    expect_batches("5 5");
    rig_close(&r);
}

TEST(a_model_does_not_run_where_nothing_reads_it)
{
    rig r =
        rig_open_on("transforms: [{VIPRewardTransform: {model: encoder.onnx, size: 16}},"
                    "{ModuleTransform: {model: same.onnx, in_keys: vip_vec, out_keys: b.reward}}]",
                    leaves_of(3, "pixels:uint8:8x8x3 goal_image:uint8:8x8x3 reward"), NULL);
    forget_batches();
    ok(tdc_chain_reset(r.chain, r.raw, MASK(1, 0, 1), &err));
    expect_batches("2 2"); /* The cameras and the goals. */
    ok(tdc_chain_step(r.chain, r.raw, &err));
    expect_batches("3 3"); /* The cameras and the reward. */
    rig_close(&r);
}

TEST(stored_images_go_through_in_portions)
{
    tdc_chain *chain = chain_of(ENCODER);
    tdc_dict *batch = leaves_of(150, "pixels:uint8:4x4x3"), *first = applied(chain, batch);
    forget_batches();
    tdc_dict *second = applied(chain, batch);
    expect_batches("64 64 22");
    expect_same_bytes(first, second);
    destroy_all(chain, batch, first, second);
}

TEST(a_failure_in_the_model_fails_the_call_until_a_reset)
{
    rig r = rig_open_on("transforms: [{ModuleTransform: {model: table.onnx}}]",
                        leaves_of(2, "index:int64"), NULL);
    ok(tdc_chain_reset(r.chain, r.raw, TDC_ALL_ENVS, &err));
    put(r.raw, "index", 1, 3);
    refused(tdc_chain_step(r.chain, r.raw, &err), TDC_ERR_CALLBACK,
            "ModuleTransform: ONNX Runtime says");
    put(r.raw, "index", 1, 2);
    ok(tdc_chain_reset(r.chain, r.raw, TDC_ALL_ENVS, &err));
    expect(r.out, "y", 20, 30);
    rig_close(&r);
}

/* The threads beside this one. None of them may take the host's signals. */
static int other_threads(void)
{
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    assert_non_null(tasks);
    for (const struct dirent *task; tasks && (task = readdir(tasks));) {
        if (*task->d_name == '.' || strtol(task->d_name, NULL, 10) == getpid()) continue;
        char path[300], status[4096] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/status", task->d_name);
        scratch_read(path, status, sizeof status - 1);
        const char *blocked = strstr(status, "SigBlk:");
        assert_true(blocked && strtoull(blocked + strlen("SigBlk:"), NULL, 16) >> (SIGINT - 1) & 1);
        count++;
    }
    if (tasks) closedir(tasks);
    return count;
}

static void in_turn(void *context, int count, void (*task)(void *, int), void *task_context)
{
    (void)context;
    for (int i = 0; i < count; i++) task(task_context, i);
}

TEST(a_model_has_the_threads_that_the_chain_was_given)
{
    const tdc_chain_options options[] = {
        {.threads = 0}, {.threads = 3, .parallel_for = in_turn}, {.threads = 3}};
    const int wanted[] = {0, 0, 2 + 2};
    for (size_t i = 0; i < TDC_COUNTOF(options); i++) {
        rig r = five(TWICE, &options[i]);
        assert_int_equal(other_threads(), wanted[i]);
        rig_close(&r);
    }
}

TEST(a_child_of_fork_goes_on_without_the_threads)
{
    rig r = rig_open_on("transforms: [" ENCODER "]", leaves_of(512, "pixels:uint8:16x16x3"),
                        &(tdc_chain_options){.threads = 3});
    ok(tdc_chain_reset(r.chain, r.raw, TDC_ALL_ENVS, &err));
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        tdc_status status = TDC_OK;
        for (int i = 0; i < 20 && status == TDC_OK; i++)
            status = tdc_chain_step(r.chain, r.raw, &err);
        rig_close(&r);
        _exit((int)status);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    rig_close(&r);
}

static tdc_dict *input;

static tdc_status bind_all(void)
{
    tdc_chain *chain;
    TDC_TRY(tdc_chain_parse(
        "transforms: [{KLRewardTransform: {model: log_prob.onnx, log_prob_key: p}},"
        "{ModuleTransform: {model: controller.onnx, inverse: true}},"
        "{VC1Transform: {model: encoder.onnx, size: 16, resize_size: 18, del_keys: false}},"
        "{VIPRewardTransform: {model: encoder.onnx, size: 16}}]",
        NULL, &chain, &err));
    tdc_status status = tdc_chain_bind(chain, input, &err);
    tdc_chain_destroy(chain);
    return status;
}

static tdc_status apply_encoder(void)
{
    tdc_chain *chain;
    tdc_dict *out = NULL;
    TDC_TRY(tdc_chain_parse("transforms: [" ENCODER "]", NULL, &chain, &err));
    tdc_status status = tdc_chain_apply(chain, input, &out, &err);
    destroy_all(chain, out);
    return status;
}

TEST(any_allocation_may_fail)
{
    input = leaves_of(65, "observation:float32:2 action:float32:2 p reward pixels:uint8:8x8x3 "
                          "goal_image:uint8:8x8x3");
    check_allocation_failures(bind_all);
    check_allocation_failures(apply_encoder);
    tdc_dict_destroy(input);
}

RUN_TESTS(CASE(a_model_has_the_threads_that_the_chain_was_given),
          CASE(a_model_reads_the_simulators_buffer_and_writes_the_output),
          CASE(a_partial_call_runs_its_own_envs_as_one_batch),
          CASE(batches_keep_to_the_limit_or_to_the_models_own_size),
          CASE(an_unaligned_buffer_reaches_the_model_as_a_copy),
          CASE(an_automatic_step_runs_each_sort_of_env_once),
          CASE(a_model_does_not_run_where_nothing_reads_it),
          CASE(stored_images_go_through_in_portions),
          CASE(a_failure_in_the_model_fails_the_call_until_a_reset),
          CASE(a_child_of_fork_goes_on_without_the_threads), CASE(any_allocation_may_fail))
