#include "force/finish_cpu.h"

#include "force/alchemy.h"
#include "force/extra_point_math.h"

void extra_points_place(const Topology *topology, Home home, DVec *position)
{
    for (int p = 0; p < topology->extra_point_count; p++) {
        const ExtraPoint *point = &topology->extra_point[p];
        if (!is_home(home, point->atom))
            continue;
        const DVec parent = position[point->parent];
        const DVec first = dvec_sub(position[point->frame[0]], parent),
                   second = dvec_sub(position[point->frame[1]], parent);
        position[point->atom] =
            dvec_add(parent, extra_point_offset(first, second, point->along, point->across));
    }
    twins_copy(topology, position);
}

static void clear_force(ForceAccumulator *accumulator, int atom)
{
    Fixed *force = accumulator->force + 3 * (size_t)atom;
    force[0] = force[1] = force[2] = 0;
}

static void clear_extra_points(const Topology *topology, ForceAccumulator *accumulator)
{
    for (int p = 0; p < topology->extra_point_count; p++)
        clear_force(accumulator, topology->extra_point[p].atom);
    for (int t = 0; t < topology->twin_count; t++)
        clear_force(accumulator, topology->twins[t].atom[1]);
}

void twins_hand_over(const Topology *topology, ForceAccumulator *accumulator)
{
    for (int t = 0; t < topology->twin_count; t++) {
        const int *atom = topology->twins[t].atom;
        for (int axis = 0; axis < 3; axis++)
            accumulator->force[3 * (size_t)atom[0] + axis] += accumulator->force[3 * (size_t)atom[1] + axis];
        clear_force(accumulator, atom[1]);
    }
}

void extra_points_hand_over(const Topology *topology, Home home, const DVec *position,
                            ForceAccumulator *accumulator)
{
    double virial[TENSOR_SIZE] = {0};
    for (int p = 0; p < topology->extra_point_count; p++) {
        const ExtraPoint *point = &topology->extra_point[p];
        if (!is_home(home, point->atom))
            continue;
        const Vec first_arm = vec_between(position[point->frame[0]], position[point->parent]);
        const Vec second_arm = vec_between(position[point->frame[1]], position[point->parent]);
        const Vec force = accumulated_force(accumulator, point->atom);
        const FrameForces frame =
            extra_point_hand_over(first_arm, second_arm, point->along, point->across, force);
        accumulate_force(accumulator, point->frame[0], frame.first);
        accumulate_force(accumulator, point->frame[1], frame.second);
        accumulate_force(accumulator, point->parent, vec_sub(force, vec_add(frame.first, frame.second)));
        virial_add(virial, first_arm, frame.first);
        virial_add(virial, second_arm, frame.second);
        virial_add(virial, vec_between(position[point->parent], position[point->atom]), force);
    }
    twins_hand_over(topology, accumulator);
    clear_extra_points(topology, accumulator);
    accumulate_virial(accumulator, virial);
}

void sum_net_force(const Topology *topology, const ForceAccumulator *accumulator, Fixed net[3])
{
    Fixed x = 0, y = 0, z = 0;
    for (const Fixed *force = accumulator->force;
         force < accumulator->force + 3 * (size_t)topology->atom_count; force += 3) {
        x += force[0];
        y += force[1];
        z += force[2];
    }
    net[0] = x;
    net[1] = y;
    net[2] = z;
}

void remove_net_force(const Topology *topology, const Fixed net[3], ForceAccumulator *accumulator)
{
    const size_t atoms = topology->atom_count;
    Fixed mean[3] = {0, 0, 0};
    for (int axis = 0; axis < 3; axis++)
        mean[axis] = (Fixed)((long long)net[axis] / particle_count(topology));
    for (size_t atom = 0; atom < atoms; atom++)
        for (int axis = 0; axis < 3; axis++)
            accumulator->force[3 * atom + axis] -= mean[axis];
    clear_extra_points(topology, accumulator);
}

Sum field_add(const Topology *topology, const Settings *settings, Home home, const DVec *position,
              ForceAccumulator *accumulator)
{
    const DVec field = settings_field_per_charge(settings);
    Sum energy = {0, 0};
    for (int i = 0; i < topology->atom_count; i++)
        if (is_home(home, i)) {
            const DVec force = dvec_scale(field, topology->charge[i]);
            sum_add(&energy, -dvec_dot(force, position[i]));
            if (accumulator)
                accumulate_force(accumulator, i, vec(force.x, force.y, force.z));
        }
    if (accumulator)
        extra_points_hand_over(topology, home, position, accumulator);
    return energy;
}

void derive_molecular_virial(const Topology *topology, const DVec *position,
                             const ForceAccumulator *accumulator, Energies *energies)
{
    double internal[TENSOR_SIZE] = {0};
    for (int molecule = 0; molecule < topology->molecule_count; molecule++) {
        const int *atom = topology->molecule_atom + topology->molecule_start[molecule];
        const int count = topology->molecule_start[molecule + 1] - topology->molecule_start[molecule];
        Vec moment = {0, 0, 0}; /* about the first atom */
        double mass = 0;
        for (int i = 0; i < count; i++) {
            moment = vec_add_scaled(moment, vec_between(position[atom[i]], position[atom[0]]),
                                    topology->mass[atom[i]]);
            mass += topology->mass[atom[i]];
        }
        const Vec centre = vec_scale(moment, mass > 0 ? 1 / mass : 0);
        for (int i = 0; i < count; i++)
            virial_add(internal, vec_sub(vec_between(position[atom[i]], position[atom[0]]), centre),
                       accumulated_force(accumulator, atom[i]));
    }
    for (int d = XX; d <= ZZ; d++)
        energies->molecular_virial[d] = energies->virial[d] - internal[d];
}
