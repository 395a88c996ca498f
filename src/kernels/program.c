#include "kernels/program.h"

int tdc_stage_touches(tdc_stage *stage, tdc_touch touches[TDC_MAX_OPERANDS])
{
    int count = 0;
    switch (stage->kind) {
    case TDC_MAP: {
        tdc_map_stage *map = &stage->map;
        int result = map->instrs[map->num_instrs - 1].to;
        touches[count++] = (tdc_touch){&map->operands[result].access, true};
        for (int i = 0; i < map->num_operands; i++)
            if (i != result && map->operands[i].kind == TDC_MEMORY)
                touches[count++] = (tdc_touch){&map->operands[i].access, false};
        break;
    }
    case TDC_FILTER:
        touches[count++] = (tdc_touch){&stage->filter.to, true};
        touches[count++] = (tdc_touch){&stage->filter.from, false};
        break;
    case TDC_HISTORY:
        touches[count++] = (tdc_touch){&stage->history.to, true};
        touches[count++] = (tdc_touch){&stage->history.frame, false};
        touches[count++] = (tdc_touch){&stage->history.ring, true};
        touches[count++] = (tdc_touch){&stage->history.head, true};
        break;
    case TDC_MOMENTS:
        touches[count++] = (tdc_touch){&stage->moments.to, true};
        touches[count++] = (tdc_touch){&stage->moments.from, false};
        if (stage->moments.has_feed) touches[count++] = (tdc_touch){&stage->moments.feed, false};
        break;
    case TDC_STANDARDISE:
        touches[count++] = (tdc_touch){&stage->standardise.to, true};
        touches[count++] = (tdc_touch){&stage->standardise.from, false};
        for (int i = 0; i < TDC_TALLY_FIELDS; i++)
            touches[count++] = (tdc_touch){&stage->standardise.tally[i], stage->standardise.keeps};
        break;
    case TDC_REDUCE:
    case TDC_GATHER:
    case TDC_SCAN:
        touches[count++] = (tdc_touch){&stage->axis.to, true};
        touches[count++] = (tdc_touch){&stage->axis.from, false};
        if (stage->kind != TDC_REDUCE) touches[count++] = (tdc_touch){&stage->axis.with, false};
        break;
    case TDC_RANK:
    case TDC_HOST:
        for (; count < stage->batch.num_outputs + stage->batch.num_inputs; count++)
            touches[count] =
                (tdc_touch){&stage->batch.accesses[count], count < stage->batch.num_outputs};
        break;
    }
    return count;
}

const char *tdc_stage_kind_name(tdc_stage_kind kind)
{
    switch (kind) {
    case TDC_MAP: return "map";
    case TDC_FILTER: return "filter";
    case TDC_HISTORY: return "history";
    case TDC_REDUCE: return "reduce";
    case TDC_GATHER: return "gather";
    case TDC_SCAN: return "scan";
    case TDC_RANK: return "rank";
    case TDC_HOST: return "host";
    case TDC_MOMENTS: return "moments";
    case TDC_STANDARDISE: return "standardise";
    }
    return "";
}
