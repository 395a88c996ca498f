/* VIPRewardTransform: the reward is how much nearer a step brings the embedding to a goal's. */
#include "transforms/encoders.h"

typedef struct params {
    tdc_encoder_params encoder;
    tdc_array goal_image, goal_embedding;
} params;

static const tdc_param table[] = {
    TDC_RESNET_PARAMS("vip_vec"),
    {TDC_PARAM(ARRAY, params, goal_image), .otherwise = "the key goal_image, at each reset",
     .help = "One goal for all episodes, as bytes [H, W, 3]."},
    {TDC_PARAM(ARRAY, params, goal_embedding), .otherwise = "the key goal_embedding, likewise",
     .help = "Its embedding, in place of the image."},
};

static tdc_status check(const void *arguments, tdc_error *err)
{
    const params *p = arguments;
    const tdc_array *image = &p->goal_image;
    if (image->values && p->goal_embedding.values)
        return TDC_BAD_CONFIG(err, "give goal_image or goal_embedding, not both");
    if (!tdc_is_finite_array(&p->goal_embedding))
        return TDC_BAD_CONFIG(err, "goal_embedding must be finite");
    for (int64_t i = 0; image->values && i < tdc_shape_numel(&image->shape); i++)
        if (image->values[i] != fmin(fmax(floor(image->values[i]), 0), UINT8_MAX))
            return TDC_BAD_CONFIG(err, "goal_image holds whole numbers from 0 to 255, not %g",
                                  image->values[i]);
    return tdc_encoder_check(&p->encoder, err);
}

/* The embedding of the goal that an episode starting now would have. */
static tdc_value new_goal(tdc_graph *graph, const params *p)
{
    if (p->goal_embedding.values) return tdc_numbers(graph, &p->goal_embedding);
    if (p->goal_image.values)
        return tdc_encode_image(tdc_cast(tdc_numbers(graph, &p->goal_image), TDC_U8), &p->encoder);
    if (tdc_graph_find(graph, "goal_embedding").value)
        return tdc_graph_get(graph, "goal_embedding").value;
    if (tdc_graph_find(graph, "goal_image").value)
        return tdc_encode_image(tdc_graph_get(graph, "goal_image").value, &p->encoder);
    return tdc_graph_fail(graph, "it needs goal_image or goal_embedding, as a key or an argument");
}

/* A goal has an image for each stacked camera, or is one for all that the embedding holds. */
static tdc_value fitted_goal(tdc_value goal, tdc_value embedding)
{
    if (!goal || !embedding) return NULL;
    tdc_graph *graph = tdc_value_graph(goal);
    tdc_shape own = tdc_value_shape(goal), shape = tdc_value_shape(embedding);
    if (tdc_value_is_absent(goal) || tdc_value_is_absent(embedding))
        return tdc_graph_fail(graph, "a reset must be given the goal and the cameras");
    goal = tdc_cast(goal, tdc_value_dtype(embedding));
    if (tdc_shape_numel(&own) == tdc_shape_numel(&shape)) return tdc_reshape(goal, shape);
    if (own.rank == 1 && own.dims[0] == shape.dims[shape.rank - 1])
        return tdc_broadcast(goal, shape);
    return tdc_graph_fail(graph, "the goal's embedding has the shape %s, but the cameras' has %s",
                          tdc_shape_label(&own).text, tdc_shape_label(&shape).text);
}

/* In float64, since the reward is a small difference of two of these. */
static tdc_value distance(tdc_value a, tdc_value b)
{
    tdc_value gap = tdc_sub(tdc_cast(a, TDC_F64), b);
    return tdc_unary(TDC_OP_SQRT,
                     tdc_reduce(TDC_OP_ADD, tdc_mul(gap, gap), tdc_value_shape(gap).rank - 1));
}

static void describe(tdc_graph *graph, const void *arguments)
{
    const params *p = arguments;
    tdc_value embedding = tdc_encode_cameras(graph, &p->encoder, "vip_vec");
    tdc_value fresh = fitted_goal(new_goal(graph, p), embedding);
    if (!fresh) return;
    tdc_value goal =
        tdc_state(graph, &(tdc_state_options){"goal", "embedding", tdc_value_dtype(fresh),
                                              tdc_value_shape(fresh)});
    goal = tdc_state_update(goal, tdc_where(tdc_graph_restarting(graph), fresh, goal));
    tdc_value now = distance(embedding, goal);
    tdc_value before =
        tdc_state(graph, &(tdc_state_options){"goal", "distance", TDC_F64, tdc_value_shape(now)});
    tdc_value old = tdc_graph_find(graph, "reward").value;
    tdc_value reward = tdc_like_reward(tdc_cast(tdc_sub(before, now), TDC_F32), old);
    tdc_state_update(before, now);

    tdc_graph_drop(graph, "goal_image");
    tdc_graph_put(graph, "goal_embedding", goal, TDC_OBSERVATION);
    tdc_graph_put(graph, "reward", tdc_step_only(reward), TDC_REWARD);
}

const tdc_transform tdc_vip_reward_transform = {
    .name = "VIPRewardTransform",
    .summary = "As VIPTransform, and replace the reward by how much nearer to the goal's the "
               "embedding has come. On stored steps it only embeds.",
    TDC_PARAMS(params, table),
    .check = check,
    .forward = describe,
    .rebatch = tdc_vip_stored,
};
