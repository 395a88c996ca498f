/** Recording a run, and playing it again bit for bit. docs/recording.md has the format, which every
 * later release reads.
 *
 * The caller owns each `*out`, which is NULL on failure. One object serves one thread at a time. */
#ifndef TDCHAIN_RECORDING_H
#define TDCHAIN_RECORDING_H

#include "tdchain/env.h"

TDC_BEGIN_DECLS

/** The format that this release writes, and the newest that it reads. */
#define TDC_RECORDING_VERSION 1

/** The file that makes a directory a recording. */
#define TDC_RECORDING_HEADER "header.safetensors"

/** A compressor, such as that of tdchain/zstd_codec.h. It must outlive what it is given to. */
typedef struct tdc_codec {
    const char *name;
    size_t (*bound)(size_t size_bytes); /**< The most that packing so many bytes can give. */
    /** Each returns the bytes that it wrote, or 0 after a failure. */
    size_t (*pack)(void *to, size_t room_bytes, const void *from, size_t size_bytes);
    size_t (*unpack)(void *to, size_t room_bytes, const void *from, size_t size_bytes);
} tdc_codec;

/* ---- Recording ---- */

typedef struct tdc_recorder tdc_recorder;

/** Zero means the default in every field, and NULL options mean all defaults. */
typedef struct tdc_record_options {
    /** The most steps in a chunk, and so the most that a crash loses. Default: 4096. A chunk also
     * ends at 1.5 to 64 MB, by the size of a step. */
    int64_t chunk_steps;
    const tdc_codec *codec; /**< Default: no compression. */
    bool sync;              /**< Wait for the disk after each chunk, to outlast a power cut too. */
} tdc_record_options;

/** Record all that `env` does from now on in a new directory, `path`, which must not exist. The
 * recorder is the env's watcher. It allocates, and on CUDA it waits for the stream.
 *
 * If a chunk cannot be written, the env's call fails before the simulator moves, and may be made
 * again. The run then goes on unrecorded, and the chunks so far stay as they are. */
TDC_API TDC_NODISCARD tdc_status tdc_env_record(tdc_env *env, const char *path,
                                                const tdc_record_options *options,
                                                tdc_recorder **out, tdc_error *err);

/** Likewise for a loop of your own around a bound chain, which then calls tdc_recorder_note.
 * `final` is NULL, or laid out as tdc_chain_step_final will be given it. */
TDC_API TDC_NODISCARD tdc_status tdc_chain_record(tdc_chain *chain, const tdc_dict *raw,
                                                  const tdc_dict *final, const char *path,
                                                  const tdc_record_options *options,
                                                  tdc_recorder **out, tdc_error *err);

/** Tell of TDC_EVENT_RESTART before each tdc_chain_reset, of TDC_EVENT_STEP before the simulator
 * steps, and of TDC_EVENT_SIMULATOR_STEP after it has. */
TDC_API TDC_NODISCARD tdc_status tdc_recorder_note(tdc_recorder *recorder, const tdc_event *event,
                                                   tdc_error *err);

/** Between steps: write what has been recorded so far as a chunk. */
TDC_API TDC_NODISCARD tdc_status tdc_recorder_flush(tdc_recorder *recorder, tdc_error *err);

/** Write the last chunk, detach and destroy the recorder, before or after its env is destroyed.
 * Yields the recording's first failure, even one that was reported before. NULL is accepted. */
TDC_API TDC_NODISCARD tdc_status tdc_recorder_close(tdc_recorder *recorder, tdc_error *err);

/* ---- Reading ---- */

typedef struct tdc_recording tdc_recording;

typedef struct tdc_recording_info {
    const char *chain; /**< Its YAML, or NULL if it was built or changed in C. */
    tdc_shape batch_size;
    int64_t steps; /**< Of the env. */
    int64_t moves; /**< Steps of the simulator, which differ under frame skip. */
    bool finished; /**< Its recorder was closed. */
} tdc_recording_info;

/** Open the chunks that the recording has now. `codec` is needed if it is compressed. Fails with
 * TDC_ERR_IO, or with TDC_ERR_FORMAT for one that is damaged or comes from a newer release. */
TDC_API TDC_NODISCARD tdc_status tdc_recording_open(const char *path, const tdc_codec *codec,
                                                    tdc_recording **out, tdc_error *err);
TDC_API void tdc_recording_close(tdc_recording *recording);

TDC_API const tdc_recording_info *tdc_recording_describe(const tdc_recording *recording);

/** Build the chain that was recorded. The arrays that it took from files are in the recording. */
TDC_API TDC_NODISCARD tdc_status tdc_recording_chain(const tdc_recording *recording,
                                                     const tdc_chain_options *options,
                                                     tdc_chain **out, tdc_error *err);

/** How many moves there are from the move `first` to the end of its chunk. */
TDC_API int64_t tdc_recording_extent(const tdc_recording *recording, int64_t first);

/** Those moves as a rollout on the host, untransformed and with time first. */
TDC_API TDC_NODISCARD tdc_status tdc_recording_read(const tdc_recording *recording, int64_t first,
                                                    tdc_dict **out, tdc_error *err);

/* ---- Replaying ---- */

typedef struct tdc_replay tdc_replay;

/** Make an env of `chain`, which is not bound yet and is moved, and of the recorded simulator, with
 * the recorded seed, mode and starting state. `recording` must outlive the replay.
 *
 * Another chain than the recorded one takes the whole state if that fits, or else the statistics if
 * they do. It must step and reset the simulator as the recorded one did. */
TDC_API TDC_NODISCARD tdc_status tdc_replay_create(const tdc_recording *recording, tdc_chain *chain,
                                                   tdc_replay **out, tdc_error *err);
TDC_API void tdc_replay_destroy(tdc_replay *replay);

/** The env, borrowed: for its chain's outputs and state. Only the replay steps and resets it. */
TDC_API tdc_env *tdc_replay_env(const tdc_replay *replay);

/** Make the recorded calls that come before the next step or, after the last, all that are left. */
TDC_API TDC_NODISCARD tdc_status tdc_replay_catch_up(tdc_replay *replay, tdc_error *err);

/** Catch up, and take that step. */
TDC_API TDC_NODISCARD tdc_status tdc_replay_step(tdc_replay *replay, tdc_error *err);

/** Take a step for each row of `rollout`, and fill it as tdc_env_rollout would. It is laid out as
 * tdc_env_make_rollout's, and is on the host. */
TDC_API TDC_NODISCARD tdc_status tdc_replay_rollout(tdc_replay *replay, const tdc_dict *rollout,
                                                    tdc_error *err);

TDC_END_DECLS

#endif
