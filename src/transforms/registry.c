/* The built-in transforms. */
#include "tdchain/transform.h"

/* In order of name. */
#define TRANSFORMS(X)                                                                              \
    X(action_chunk)                                                                                \
    X(action_discretizer)                                                                          \
    X(action_mask)                                                                                 \
    X(action_noise)                                                                                \
    X(action_scaling)                                                                              \
    X(action_tokenizer)                                                                            \
    X(assign)                                                                                      \
    X(auto_reset)                                                                                  \
    X(batch_size)                                                                                  \
    X(binarize_reward)                                                                             \
    X(cat_frames)                                                                                  \
    X(cat_tensors)                                                                                 \
    X(center_crop)                                                                                 \
    X(clip_action)                                                                                 \
    X(clip)                                                                                        \
    X(compose)                                                                                     \
    X(conditional_skip)                                                                            \
    X(crop)                                                                                        \
    X(dtype_cast)                                                                                  \
    X(delay_action)                                                                                \
    X(delay_observation)                                                                           \
    X(device_cast)                                                                                 \
    X(discrete_action_projection)                                                                  \
    X(discretize_action)                                                                           \
    X(discretize_observation)                                                                      \
    X(double_to_float)                                                                             \
    X(end_of_life)                                                                                 \
    X(episode_statistics)                                                                          \
    X(episodic_life)                                                                               \
    X(exclude)                                                                                     \
    X(expand_as)                                                                                   \
    X(finite_check)                                                                                \
    X(fire_reset)                                                                                  \
    X(flatten_action)                                                                              \
    X(flatten_observation)                                                                         \
    X(flatten_tensor_dict)                                                                         \
    X(frame_skip)                                                                                  \
    X(gae)                                                                                         \
    X(gather)                                                                                      \
    X(gray_scale)                                                                                  \
    X(init_tracker)                                                                                \
    X(kl_reward)                                                                                   \
    X(linearise_rewards)                                                                           \
    X(max_and_skip)                                                                                \
    X(module)                                                                                      \
    X(multi_action)                                                                                \
    X(multi_step)                                                                                  \
    X(observation_delta)                                                                           \
    X(next_state)                                                                                  \
    X(noop_reset)                                                                                  \
    X(observation_noise)                                                                           \
    X(observation_norm)                                                                            \
    X(abstract_observation)                                                                        \
    X(one_hot)                                                                                     \
    X(permute)                                                                                     \
    X(pin_memory)                                                                                  \
    X(policy_age_filter)                                                                           \
    X(previous_action)                                                                             \
    X(r3m)                                                                                         \
    X(random_crop)                                                                                 \
    X(random_shift)                                                                                \
    X(random_truncation)                                                                           \
    X(remove_empty_specs)                                                                          \
    X(rename)                                                                                      \
    X(rescale_action)                                                                              \
    X(rescale_observation)                                                                         \
    X(resize)                                                                                      \
    X(return_norm)                                                                                 \
    X(reward_to_go)                                                                                \
    X(reward_clipping)                                                                             \
    X(reward_scaling)                                                                              \
    X(reward_sum)                                                                                  \
    X(running_norm)                                                                                \
    X(select)                                                                                      \
    X(sign)                                                                                        \
    X(slice_sampler)                                                                               \
    X(split)                                                                                       \
    X(squeeze)                                                                                     \
    X(stack)                                                                                       \
    X(step_counter)                                                                                \
    X(sticky_action)                                                                               \
    X(success_reward)                                                                              \
    X(target_return)                                                                               \
    X(primer)                                                                                      \
    X(terminate)                                                                                   \
    X(time_aware)                                                                                  \
    X(time_max_pool)                                                                               \
    X(timer)                                                                                       \
    X(to_tensor_image)                                                                             \
    X(traj_counter)                                                                                \
    X(unary)                                                                                       \
    X(unsqueeze)                                                                                   \
    X(vc1)                                                                                         \
    X(vip_reward)                                                                                  \
    X(vip)                                                                                         \
    X(vec_gym_env)                                                                                 \
    X(vec_norm)                                                                                    \
    X(vec_norm_v2)                                                                                 \
    X(gsde_noise)

#define DECLARE(name) extern const tdc_transform tdc_##name##_transform;
#define ADDRESS(name) &tdc_##name##_transform,

TRANSFORMS(DECLARE)

const tdc_transform *tdc_transform_at(size_t index)
{
    static const tdc_transform *const all[] = {TRANSFORMS(ADDRESS)};
    return index < TDC_COUNTOF(all) ? all[index] : NULL;
}
