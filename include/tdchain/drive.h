/** Transforms that drive the simulator, as frame skip does. They need a tdc_env.
 *
 * The simulator and the transforms before such a transform form an inner env. For each step or
 * reset that is asked of it, the transform has that env make any number of moves, each row its own.
 * It says which through cues: per-env state that it shares with the driver. */
#ifndef TDCHAIN_DRIVE_H
#define TDCHAIN_DRIVE_H

#include "tdchain/transform.h"

TDC_BEGIN_DECLS

/** What the transform does on every move. Its own `forward` and `inverse` run once for each call,
 * after the last move and before the first. All four share its state. */
typedef struct tdc_drive {
    tdc_describe *forward; /**< Optional. After a move, which if a reset is "restarting". */
    tdc_describe *inverse; /**< Optional. Before a step. */
} tdc_drive;

typedef enum tdc_move {
    TDC_MOVE_NONE = 0,
    TDC_MOVE_STEP = 1,
    TDC_MOVE_RESET = 2,
    TDC_MOVE_GIVE_UP = 3, /**< The call fails with TDC_ERR_DATA. */
} tdc_move;

/** The transform sets the first three to a tdc_move, with tdc_state_update, and reads the next
 * two. */
typedef enum tdc_cue {
    TDC_CUE_NEXT = 0,      /**< What follows this move. Default: nothing. */
    TDC_CUE_ON_STEP = 1,   /**< The first move of a step. Default: a step. */
    TDC_CUE_ON_RESET = 2,  /**< The first move of a reset. Default: a reset. */
    TDC_CUE_RESETTING = 3, /**< A bool: whether the call is a reset. */
    TDC_CUE_MOVES = 4,     /**< How many moves of this call came before. */
    /** A bool that the transform sets: whether the next step's actions, before `inverse`, are drawn
     * from their spec. Each call starts with it false. */
    TDC_CUE_SAMPLE = 5,
    TDC_CUE_COUNT = 6,
} tdc_cue;

/** A cue, as a scalar from tdc_state. Ask for each at most once in a description. */
TDC_API tdc_value tdc_graph_cue(tdc_graph *graph, tdc_cue cue);

TDC_END_DECLS

#endif
