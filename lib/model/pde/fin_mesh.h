/* The thermal fin's mesh: the part of a tensor grid that lies in the post or in a fin. */
#ifndef FQ_MODEL_PDE_FIN_MESH_H
#define FQ_MODEL_PDE_FIN_MESH_H

#include "base/arena.h"

/* Nodes are numbered for elimination: each fin from its tip inwards, then the post upwards. */
typedef struct fq_fin_mesh {
  size_t columns, rows; /* cells of the whole grid */
  double *x, *y;        /* its columns + 1 and rows + 1 lines */
  size_t nodes, cells;
  double *points;       /* [nodes][2] */
  uint32_t *corners;    /* [cells][4], anticlockwise from the lower left */
  uint32_t *grid_cells; /* [cells]: row * columns + column */
  /* The nodes of the boundary, anticlockwise from (0.5, 0). The first `cooled_edges` edges lead to
   * (-0.5, 0), and the rest are the root. The last node is the first again. */
  uint32_t *boundary;
  size_t cooled_edges, edges;
} fq_fin_mesh;

fdnnuq_status fq_fin_mesh_init(fq_fin_mesh *mesh, fq_arena *arena, size_t refinement);

#endif
